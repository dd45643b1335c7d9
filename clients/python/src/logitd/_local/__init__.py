"""What `Local` has in place of a network. All else of a client is the same.

native     finds the optional package logitd-local
link       carries the stream's requests and replies by calls into it
transport  has it read logits where they lie
"""
