"""Schemas that say what a Pydantic type knows, where its own schema says less.

A value is written as the type's schema has it, or as `model_dump_json` does. What a lax type only
coerces, such as "5" for an `int`, is not written. In particular:

- `datetime`, `time`: with or without an offset, as the type allows. The past and the future count
  from the hour when the constraint is made.
- `int`: never as 5.0, which `validate_json(strict=True)` refuses.
- `Decimal`: as a number, or as a string unless its step divides no power of ten, as 3 does not.
- URLs: with the type's schemes and a host that it takes. A label of Punycode holds one accented
  letter of Latin-1; other hosts are written in their own script.
- `EmailStr`: without Punycode, and in at most 57 characters if some are past ASCII.
- `Base64Str`: of ASCII text.
- `dict`: with keys that the key's type reads. `set`: with items that have a hash.
- A discriminated union: with its tag, even if that has a default.
- A union, `Any` or a validator before a `Field`: within that field's bounds and pattern.

These are refused by name: paths that are checked on disk, such as `FilePath` and `DirectoryPath`;
`Json`, `ImportString` and `PaymentCardNumber`; a `ByteSize` or Base64 type with a bound; a `time`
whose bound has an offset; a `timedelta` with a bound other than a minimum of 0; keys that are
tuples or multiples; a `min_length` above 1 on a set or dict whose members have several spellings,
as a `UUID` has; and what Pydantic cannot read as its schema has it, such as an enum of dates, a set
of models that hold lists or a field with only an `AliasPath`.
"""
