site_name: blindfit
site_description: Learn from a table of anonymous columns, with few labels and many unlabelled rows.
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - installing.md
  - labelling.md
  - User guide:
      - guide/data.md
      - encoders.md
      - guide/choosing.md
      - guide/fitting.md
      - guide/several-targets.md
      - guide/own-parts.md
      - guide/time.md
      - guide/large-tables.md
      - guide/deploying.md
  - Acting on a model:
      - uncertainty.md
      - decisions.md
      - report.md
      - export.md
  - Worked jobs:
      - jobs/contest.md
      - jobs/spectra.md
      - jobs/embeddings.md
      - jobs/review-queue.md
  - Reference:
      - commands.md
      - files.md
      - api.md
      - tuning.md
      - recipes.md
      - model-file.md
      - limits.md
      - glossary.md
  - Measurements:
      - benchmarks.md
      - performance.md
      - reproductions.md
      - rerunning.md
  - Inside:
      - methods.md
      - architecture.md
      - contributing.md
