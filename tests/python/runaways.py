"""Constraints whose compiles run until a limit stops them."""

from logitd import JsonSchema


def runaway(number):
    """`oneOf` nested 16 deep. The number keeps it out of the cache."""
    schema = {"const": number}
    for depth in range(16):
        schema = {"oneOf": [schema, {"type": "object", "required": [f"key{depth}"]}]}
    return JsonSchema(schema)
