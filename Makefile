PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup test demo graphs
setup: .venv/.installed

.venv/.installed: requirements-dev.txt setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[tools,tensorboard]'
	touch $@

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# After retraining a small preset. The paper's graph is too large to ship.
graphs:
	for weights in $(filter-out %/paper.safetensors,$(wildcard model/watermamba/pretrained/*.safetensors)); do \
		$(BIN)/watermamba export $${weights%.safetensors}.onnx --model $$weights --force || exit; \
	done

# The file's name goes through the environment, so that neither make nor the shell reads it as code.
unexport INPUT
demo: export DEMO_INPUT := $(value INPUT)
demo: setup
	@$(BIN)/watermamba demo -- $${DEMO_INPUT:+"$$DEMO_INPUT"}
