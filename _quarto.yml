project:
  type: website
  output-dir: _docs

format:
  html:
    toc: true
    html-math-method: mathml
  commonmark: default

website:
  search: true
  sidebar:
    style: floating

metadata-files: [nbdev.yml, sidebar.yml]
