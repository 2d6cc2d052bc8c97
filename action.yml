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
    description: Files or folders of recorded outputs, one path or pattern a line. If empty, the gate runs `system`.
    default: ""
  shard:
    description: Grade part `I/N` of the cases into `grades-path`, without a verdict or comment.
    default: ""
  grades:
    description: The grades of all shards, one path or pattern a line, in place of `outputs`.
    default: ""
  github-token:
    description: Reads the base and writes the comment. It needs `contents` read and `pull-requests` write access.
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
  unsure-fields:
    description: The fields that need a look, separated by commas. With any, the verdict is not `pass`.
  result-path:
    description: The JSON result, relative to the workspace.
  report-path:
    description: The Markdown report, relative to the workspace.
  html-path:
    description: The HTML report, relative to the workspace.
  junit-path:
    description: The JUnit report, relative to the workspace.
  grades-path:
    description: With `shard`, the file of grades, relative to the workspace.

runs:
  using: docker
  image: Dockerfile
