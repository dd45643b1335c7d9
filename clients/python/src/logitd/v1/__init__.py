"""The messages of the wire protocol, generated from proto/logitd/v1."""
