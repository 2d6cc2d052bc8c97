name: Publish images
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
  packages: write
jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build -t fieldgate .
      - run: docker build -f Dockerfile.slim -t fieldgate:slim .
      - name: Gate the example in both images, without a network
        run: |
          for image in fieldgate fieldgate:slim; do
            docker run --rm --network none -v "$PWD:/example:ro" -w /example "$image" check
          done
      - name: Push, and list the digests to pin
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          for pair in "latest=$GITHUB_REF_NAME" "slim=$GITHUB_REF_NAME-slim"; do
            name="ghcr.io/${GITHUB_REPOSITORY,,}:${pair#*=}"
            docker tag "fieldgate:${pair%%=*}" "$name"
            docker push "$name"
            digest=$(docker inspect --format '{{index .RepoDigests 0}}' "$name")
            echo "- ${pair#*=}: \`uses: docker://$digest\`" >> "$GITHUB_STEP_SUMMARY"
          done
