- id: anabranch
  name: anabranch check
  description: Report unbound variables and dead code, each with the path that causes it.
  entry: anabranch check --force-exclude
  language: python
  types: [python]
  require_serial: true
