site_name: blindfit
site_description: Train a model from few labels and many unlabelled rows, and know how accurate it is.
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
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
              returns_multiple_items: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - installing.md
  - tutorial.md
  - Guide:
      - guide/names-and-hints.md
      - guide/labelling.md
      - guide/sheets.md
      - guide/several-people.md
      - guide/screening.md
      - guide/fitting.md
      - guide/texts-and-pictures.md
      - guide/tags.md
      - guide/spectra.md
      - guide/checking.md
      - guide/predicting.md
      - guide/counting.md
      - guide/decisions.md
      - guide/deploying.md
      - guide/python.md
      - guide/tuning.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/input-files.md
      - reference/output-files.md
      - model-file.md
      - reference/limits.md
      - reference/glossary.md
  - Measurements:
      - benchmarks.md
      - performance.md
      - reproductions.md
      - rerunning.md
  - Inside:
      - methods.md
      - architecture.md
      - contributing.md
