- id: anabranch
  name: anabranch check
  description: Report bugs and dead code, each with the path that causes it.
  entry: anabranch check --force-exclude
  language: python
  types_or: [python, pyi, jupyter]
  require_serial: true
