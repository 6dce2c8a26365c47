# Quarto and Python come from conda-forge; pyproject.toml lists the Python libraries.
name: screening
channels:
  - conda-forge
dependencies:
  - python=3.14
  - quarto>=1.9,<2
  - pip
  - pip:
      - --editable .[dev]
