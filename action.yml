name: Fieldgate
description: Grade an LLM extractor field by field, comment on the pull request, and fail on a regression.
branding:
  icon: check-square
  color: green

inputs:
  config:
    description: The thresholds file.
    default: thresholds.yaml
  outputs:
    description: Files of recorded outputs, one path or pattern a line. If empty, the container runs `system`.
    default: ""
  github-token:
    description: The token that writes the comment. It needs `pull-requests` write access.
    default: ${{ github.token }}
  comment:
    description: When to post a comment - `always`, `on-change` or `never`.
    default: always
  fail-on-regression:
    description: If `false`, a regression is reported and the step passes. An error still fails it.
    default: "true"
  name:
    description: Keeps the comments and files of several gates in one repository apart.
    default: ""

outputs:
  verdict:
    description: One of `pass`, `regression` and `error`.
  regressed-fields:
    description: The fields that regressed, separated by commas.
  result-path:
    description: The JSON result, relative to the workspace.
  report-path:
    description: The Markdown report, relative to the workspace.

runs:
  using: docker
  image: Dockerfile
