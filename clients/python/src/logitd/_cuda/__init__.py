"""Steps whose logits are on a GPU. The plan travels, and the row stays where it is.

    plans     fetches each sequence's plan and masks from the service
    state     keeps them, and knows what the device lacks of the sequence's output
    routing   decides for each sequence whether its rows are drawn there, and waits for their masks
    launch    puts the step on the caller's stream
    devices   waits for it in a thread, which sends the outcomes to be committed
    outcomes  makes them into requests
    tokens    hands the caller its tensor of tokens

The kernels are in the optional package logitd-local. Without it, rows are copied to the host.
"""
