"""Schemas that say what a Pydantic type knows, where its own schema says less.

This is how each type is written:

- `datetime`, `time`: with or without an offset, as the type allows. A `datetime` keeps two days
  clear of a bound; the past and the future count from the day when the constraint is made.
- `Decimal`: as a number or a string within its digits; with a bound or a step, as a number.
- URLs, `EmailStr`, `Base64Str`: in ASCII, with the type's schemes and a host that it takes.
- `dict`: with keys that the key's type reads.
- A discriminated union: with its tag, even if that has a default.
- A union or a validator before a `Field`: within that field's bounds and pattern.

These are refused by name: paths that are checked on disk, such as `FilePath` and `DirectoryPath`;
`Json`, `ImportString` and `PaymentCardNumber`; a `time`, `ByteSize` or Base64 type with a bound; a
`timedelta` with one other than a minimum of 0; keys that are tuples, multiples or bounded floats;
and what Pydantic cannot read as its schema has it, such as an enum of dates, a set of unfrozen
models or a field with only an `AliasPath`.
"""
