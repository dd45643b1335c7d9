"""Schemas that say what a Pydantic type knows, where its own schema says less.

A value is written as the type's schema has it, or as `model_dump_json` does. What a lax type only
coerces, such as "5" for an `int`, is not written, but for the two forms marked lax. A call with
`strict=True` refuses those, so make the type itself strict. In particular:

- `datetime`, `time`: with or without an offset, as the type allows. A lax `datetime` may be a date
  alone. The past and the future count from when a sequence is opened. The future starts 10
  minutes later, to leave time to generate, and a `datetime` keeps up to 5 more clear of either.
- `timedelta`: as "PT1H30M", "01:30:00" or "2 days, 1:30:00", and if lax as a number of seconds.
  Under a bound other than 0 it has no time after months or weeks, and only its first unit may run
  over, as in "PT90M".
- `int`: never as 5.0, which `validate_json(strict=True)` refuses.
- `float` with a `multiple_of`: as a multiple in decimal too. From 2^23 it has up to 15 digits.
- `Decimal`: as a number, or as a string unless its step divides no power of ten, as 3 does not.
- URLs: with the type's schemes and a host that it takes, in its own script or in Punycode, and
  without percent escapes. A `Field(max_length=)` counts it as Pydantic writes it again, but with
  the most that Punycode could make of a domain or a user past ASCII, and with a type's default
  host, port and path. It meets a `min_length` as written too, with 6 characters to spare if it has
  a default port, and without what might shrink it by more, such as a "/../" after a short host.
- `re.Pattern`: in Python's syntax, where its schema says JavaScript's.
- `EmailStr`, `NameEmail`: of any length that fits, and a name may bring the whole to 512. A digit
  of Punycode is counted at its worst, as is an accent that is written apart from its ASCII letter
  or in the local part. Under a `pattern` or a `min_length`, an address is written as Pydantic
  normalizes it, and has no combining mark that might change.
- `dict`: with keys that the key's type reads. `set`: with items that have a hash.
- A field: under one of the keys that it is read from, in any mix with the others, but not through
  an `AliasPath`. Fields that share a key may have 256 ways to be written or left out; with more,
  a shared key is written only if the schema shows it.
- A discriminated union: with its tag, even if that has a default.
- A union, `Any` or a validator before a `Field`: within that field's bounds and pattern.

A closed object lacks the keys that Pydantic would drop, such as a computed field's. A validator of
your own that runs before a strict field must itself make the date, tuple or the like.

These are refused by name: paths that are checked on disk, such as `FilePath` and `DirectoryPath`;
`Json`, `ImportString` and `PaymentCardNumber`; a `ByteSize` or Base64 type with a bound; a `time`
whose bound has an offset; keys that are tuples or multiples; a `min_length` above 1 on a set or
dict whose members have several spellings, as a `UUID` has, or `bool | Literal[1]`, or a model with
two keys for a field; and what Pydantic cannot read as its schema has it, such as an enum of dates,
a set of models that hold lists or a field with only an `AliasPath`.
"""
