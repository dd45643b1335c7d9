# The manual as a searchable site; scripts/docs builds it.
site_name: logitd
site_description: Exact sampling and structured output for inference engines
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [scripts/lib/site_links.py, scripts/lib/site_flags.py]
theme: readthedocs
markdown_extensions: [toc: {permalink: true}]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Quick start: index.md
  - installing.md
  - CHANGELOG.md
  - Guides:
      - guides/structured-output.md
      - guides/tool-calling.md
      - guides/gpu.md
      - guides/transformers.md
      - guides/vllm.md
      - guides/sglang.md
      - guides/llama-cpp.md
      - guides/catalogs.md
      - guides/beams.md
      - guides/rl-rollouts.md
      - guides/speculation.md
  - Running a fleet:
      - guides/operations.md
      - guides/failover.md
      - guides/security.md
      - guides/load.md
  - Reference:
      - reference/python.md
      - reference/asyncio.md
      - reference/library.md
      - reference/c-client.md
      - reference/commands.md
      - reference/sampling.md
      - reference/samplers.md
      - reference/stopping.md
      - reference/vocabularies.md
      - reference/constraints.md
      - reference/json-schema.md
      - reference/json-output.md
      - reference/regex.md
      - reference/grammar.md
      - reference/transports.md
      - reference/protocol.md
      - reference/limits.md
      - reference/performance.md
      - reference/conformance.md
  - Internals:
      - internals/architecture.md
      - internals/masks.md
      - internals/gpu.md
      - CONTRIBUTING.md
