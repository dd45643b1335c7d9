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
  except:
    # These options were unset. Go could not be generated without its own, and the others give the
    # names that their generators derived.
    - FILE_SAME_CSHARP_NAMESPACE
    - FILE_SAME_GO_PACKAGE
    - FILE_SAME_JAVA_PACKAGE
    - FILE_SAME_RUBY_PACKAGE
  ignore_only:
    # `seed` went into a oneof so that 0 can be told from unset, which leaves the bytes as they were.
    FIELD_SAME_ONEOF:
      - logitd/v1/parameters.proto
    FIELD_SAME_CARDINALITY:
      - logitd/v1/parameters.proto
