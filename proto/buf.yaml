version: v2
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
    - COMMENT_ENUM
    - COMMENT_RPC
    - COMMENT_SERVICE
breaking:
  use:
    - FILE
  ignore_only:
    # `seed` went into a oneof so that 0 can be told from unset, which leaves the bytes as they were.
    FIELD_SAME_ONEOF:
      - logitd/v1/parameters.proto
    FIELD_SAME_CARDINALITY:
      - logitd/v1/parameters.proto
