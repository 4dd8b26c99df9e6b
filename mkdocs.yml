site_name: lmcompare
use_directory_urls: false # so that the pages also open straight from the disk
theme:
  name: material
  font: false # Its fonts would come from the network.
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [site.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Start: [start/install.md, start/tutorial.md, start/glossary.md]
  - Guides:
      - guides/compare.md
      - guides/surprisal.md
      - guides/factorial.md
      - guides/reading-times.md
      - guides/grammar.md
      - guides/perplexity.md
      - guides/cloze.md
      - guides/paper.md
      - guides/your-model.md
      - guides/ci.md
      - guides/large-runs.md
  - Reference:
      - reference/commands.md
      - reference/experiments.md
      - reference/python.md
      - reference/models.md
      - reference/pretrained.md
      - reference/tasks.md
      - reference/task-settings.md
      - reference/rules.md
      - reference/statistics.md
      - reference/text.md
      - reference/stimuli.md
      - reference/filling.md
      - reference/files.md
  - Findings: [findings/results.md, findings/sp.md, findings/clauses.md, findings/speed.md]
  - The code: [architecture.md, contributing.md]
