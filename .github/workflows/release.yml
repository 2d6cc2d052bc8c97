name: Release
on:
  push:
    # Whole versions only: moving a major tag such as v1 builds nothing.
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
jobs:
  version:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check the tag against the version
        run: |
          if ! grep -qxF "__version__ = \"${GITHUB_REF_NAME#v}\"" gate/__init__.py; then
            echo "::error file=gate/__init__.py::The tag $GITHUB_REF_NAME is not this commit's __version__."
            exit 1
          fi
  test:
    needs: version
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      # A tag will do here: this job has no secret, and its token can only read.
      - uses: mamba-org/setup-micromamba@v3 # zizmor: ignore[unpinned-uses]
      - name: Let the tests give act a network namespace of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        shell: bash -el {0}
  build:
    needs: test
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: docker build -t fieldgate:light .
      - run: docker build -f Dockerfile.models --target slim -t fieldgate:slim .
      - run: docker build -f Dockerfile.models --target full -t fieldgate:full .
      - name: Gate the example in each image, without a network where the models are inside
        run: |
          example=(--rm -v "$PWD:/example:ro" -w /example)
          docker run "${example[@]}" fieldgate:light check
          docker run "${example[@]}" --network none fieldgate:slim check
          docker run "${example[@]}" --network none fieldgate:full check
      - name: Push this architecture's images
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          for kind in light slim full; do
            name="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$kind-$ARCH"
            docker tag "fieldgate:$kind" "$name"
            docker push "$name"
          done
  publish:
    needs: build
    permissions:
      packages: write
    runs-on: ubuntu-latest
    steps:
      - name: Join the architectures under one tag, and list the digests to pin
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          for kind in light slim full; do
            parts="$image:$GITHUB_REF_NAME-$kind"
            tag="${parts%-full}"
            docker buildx imagetools create -t "$tag" "$parts-amd64" "$parts-arm64"
            digest=$(docker buildx imagetools inspect "$tag" --format '{{json .Manifest}}' | jq -er .digest)
            echo "- ${tag##*:}: \`uses: docker://$image@$digest\`" >> "$GITHUB_STEP_SUMMARY"
          done
  wheel:
    needs: publish
    permissions:
      contents: write
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: pip wheel --no-deps --wheel-dir dist .
      - name: Attach the wheel to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A release drafted on GitHub exists already.
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/*.whl --clobber
