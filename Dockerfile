FROM python:3.11-slim-bookworm

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# The runner moves HOME, so everything lives at fixed paths.
ENV FIELDGATE_MODELS=/opt/models

# git tells which base commit the checkout was merged with.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*

COPY requirements/torch.txt requirements/image.txt /tmp/requirements/
RUN python3 -m venv /opt/fieldgate \
    && /opt/fieldgate/bin/pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" \
        -r /tmp/requirements/torch.txt \
    && /opt/fieldgate/bin/pip install --no-cache-dir --no-deps -r /tmp/requirements/image.txt

COPY pyproject.toml README.md LICENSE /tmp/source/
COPY gate /tmp/source/gate
RUN /opt/fieldgate/bin/pip install --no-cache-dir --no-deps /tmp/source \
    && /opt/fieldgate/bin/python -I -m gate.models.download \
    && chmod -R a+rX /opt/models

# No shell: it would drop INPUT_GITHUB-TOKEN. -I keeps the workspace off the import path, and
# -B keeps root-owned bytecode out of it.
ENTRYPOINT ["/opt/fieldgate/bin/python", "-I", "-B", "-m", "gate"]
CMD ["action"]
