"""Raises KeyboardInterrupt at a bytecode of one's choosing."""

import sys


def interrupt_at(ordinal, call):
    """Returns whether the call got that far in logitd's code. With None it runs to its end."""
    left = ordinal

    def on_call(frame, *_):
        # Python swallows what a finalizer raises.
        if frame.f_code.co_name == "__del__":
            finalizers.add(frame)
        if frame.f_back in finalizers:
            finalizers.add(frame)
        if frame in finalizers or not frame.f_globals.get("__name__", "").startswith("logitd"):
            return None
        frame.f_trace_opcodes = True
        return on_event

    def on_event(_, event, __):
        nonlocal left
        if event == "opcode":
            left -= 1
            if left < 0:
                raise KeyboardInterrupt
        return on_event

    finalizers = set()
    try:
        sys.settrace(None if ordinal is None else on_call)
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False
