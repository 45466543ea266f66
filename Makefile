PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup test test-arm demo graphs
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

# The library without PyTorch, on an emulated Arm board with all its cores on, and then with gaps. The
# libraries are those of a Jetson with JetPack 6. Needs Debian 12 and its qemu-user-static.
ARM := build/arm
ARM_LIBRARIES := numba 'numpy<2' onnx onnxruntime==1.23.2 opencv-python-headless safetensors hypothesis pytest
ARM_PYTEST := -m pytest -p no:cacheprovider test/model/test_without_torch.py

$(ARM)/.installed: test/arm/prepare
	rm -rf $(ARM)
	test/arm/prepare $(ARM) $(ARM_LIBRARIES)
	touch $@

test-arm: export PYTHONPATH := $(CURDIR)/model
test-arm: export NUMBA_CACHE_DIR := $(CURDIR)/$(ARM)/numba
test-arm: $(ARM)/.installed
	test/arm/python $(ARM) 0-7 $(ARM_PYTEST) test/model/test_threads.py -k 'not home_folder'
	test/arm/python $(ARM) 0-1,4-5 $(ARM_PYTEST) -k small_preset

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
