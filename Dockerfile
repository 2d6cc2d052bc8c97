# The runner builds this in every job, so it holds no torch and no models. See docs/images.md.
FROM python:3.11-slim-bookworm

# git tells which base commit the checkout was merged with. Half of its size is Perl, which only
# add-ons such as git-svn use.
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends git && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /usr/share/perl /usr/lib/*/perl /usr/lib/*/libperl.*

# The runner moves HOME, so everything lives at fixed paths.
ENV FIELDGATE_REQUIREMENTS=/opt/requirements
ARG SITE=/opt/fieldgate/lib/python3.11/site-packages
COPY requirements /opt/requirements
# uv installs several times as fast as pip. ONNX Runtime ships its engine twice, and Python does
# not load the copy for C programs.
RUN python3 -m venv /opt/fieldgate \
    && /opt/fieldgate/bin/pip install -q --no-cache-dir --target /tmp/uv uv==0.13.15 \
    && /tmp/uv/bin/uv pip install -q --no-cache --system-certs --python /opt/fieldgate --no-deps \
        -r /opt/requirements/light.txt \
    && rm -rf /tmp/uv $SITE/onnxruntime/capi/libonnxruntime.so.* $SITE/numpy/tests $SITE/numpy/*/tests

COPY LICENSE /opt/fieldgate/
COPY gate $SITE/gate
# The imports leave bytecode for the libraries that runs use. Compiling them all takes far longer.
RUN printf '#!/opt/fieldgate/bin/python -IB\nimport gate.__main__\n' > /opt/fieldgate/bin/gate \
    && chmod a+rx /opt/fieldgate/bin/gate \
    && /opt/fieldgate/bin/python -I -m compileall -q -j0 $SITE/gate \
    && /opt/fieldgate/bin/python -I -c \
        "import gate.commands.main, gate.github.action, httpcore, httpx, jinja2, jsonschema, numpy, stamina, tqdm"

# No shell: it would drop INPUT_GITHUB-TOKEN. -I keeps the workspace off the import path, and
# -B keeps root-owned bytecode out of it.
ENTRYPOINT ["/opt/fieldgate/bin/python", "-I", "-B", "-m", "gate"]
CMD ["action"]
