# micromamba, mamba or conda: whichever is found first. Choose one with `make CONDA=conda ...`.
CONDA ?= $(or $(shell command -v micromamba || command -v mamba || command -v conda),$(MAMBA_EXE),$(CONDA_EXE))
PREFIX_DIR := $(CURDIR)/.conda
STAMP := .conda/.built

# Quarto needs its environment activated. conda holds back output unless told otherwise.
IS_CONDA = $(filter conda,$(notdir $(CONDA)))
RUN = "$(CONDA)" run $(if $(IS_CONDA),--no-capture-output) -p "$(PREFIX_DIR)"

.PHONY: env book test lint bench validate clean

book: env
	$(RUN) quarto render

test: env
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: env
	$(RUN) python -m benchmarks $(ARGS)

validate: env
	$(RUN) python -m validation $(ARGS)

env: $(STAMP)

$(STAMP): environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda first." >&2; exit 1; }
	rm -rf .conda
	"$(CONDA)" env create --yes --prefix "$(PREFIX_DIR)" --file environment.yml
	@# Where PYTHONDONTWRITEBYTECODE is set, every import would otherwise compile its source again.
	$(RUN) python -m compileall -q screening
	touch $@

clean:
	rm -rf _book _draft .quarto
