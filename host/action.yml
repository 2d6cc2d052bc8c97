name: Fieldgate on the runner
description: Call an LLM extractor in the job's own environment, grade it field by field, comment on the pull request, and fail on a regression.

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
    value: ${{ steps.gate.outputs.verdict || steps.install.outputs.verdict }}
  regressed-fields:
    description: The fields that regressed, separated by commas.
    value: ${{ steps.gate.outputs.regressed-fields }}
  unsure-fields:
    description: The fields that need a look, separated by commas. With any, the verdict is not `pass`.
    value: ${{ steps.gate.outputs.unsure-fields }}
  result-path:
    description: The JSON result, relative to the workspace.
    value: ${{ steps.gate.outputs.result-path }}
  report-path:
    description: The Markdown report, relative to the workspace.
    value: ${{ steps.gate.outputs.report-path }}
  html-path:
    description: The HTML report, relative to the workspace.
    value: ${{ steps.gate.outputs.html-path }}
  junit-path:
    description: The JUnit report, relative to the workspace.
    value: ${{ steps.gate.outputs.junit-path }}
  grades-path:
    description: With `shard`, the file of grades, relative to the workspace.
    value: ${{ steps.gate.outputs.grades-path }}

# Only the install and the gate can fail the action. -I keeps the job's PYTHONPATH and the
# workspace away from the gate's imports, and leaves them to the team's code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install Fieldgate
      shell: bash
      # In a container or on a self-hosted runner, this Python must be told where its library is.
      run: >-
        LD_LIBRARY_PATH="${FIELDGATE_OWN_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$FIELDGATE_OWN_PYTHON" -I -X utf8 "$GITHUB_ACTION_PATH/install.py"
      env:
        FIELDGATE_OWN_PYTHON: ${{ steps.python.outputs.python-path }}

    - id: plan
      name: Name the caches and artifacts
      shell: bash
      run: '"$FIELDGATE_OWN_PYTHON" -I -X utf8 "$GITHUB_ACTION_PATH/steps.py" plan'
      env:
        FIELDGATE_OWN_PYTHON: ${{ steps.install.outputs.python }}
        FIELDGATE_MATRIX: ${{ toJSON(matrix) }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_SHARD: ${{ inputs.shard }}

    - name: Restore scores and outputs
      if: ${{ steps.plan.outputs.scores }}
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.plan.outputs.scores }}
        key: ${{ steps.plan.outputs.scores-key }}
        restore-keys: ${{ steps.plan.outputs.earlier-scores }}

    - name: Restore models
      if: ${{ steps.plan.outputs.models }}
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.plan.outputs.models }}
        key: ${{ steps.plan.outputs.earlier-models }}
        restore-keys: ${{ steps.plan.outputs.earlier-models }}

    - id: gate
      name: Run the gate
      shell: bash
      run: exec "$FIELDGATE_OWN_PYTHON" -I -X utf8 "$GITHUB_ACTION_PATH/steps.py" gate
      env:
        FIELDGATE_OWN_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_OUTPUTS: ${{ inputs.outputs }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_GRADES: ${{ inputs.grades }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        INPUT_NAME: ${{ inputs.name }}

    # Unzipped, so that the comment's link opens in the browser.
    # The artifact takes the file's name, but `overwrite` looks for `name`, so the two are equal.
    - id: page
      name: Upload the HTML report
      if: ${{ !cancelled() && steps.gate.outputs.page }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.report-artifact }}.html
        path: ${{ steps.gate.outputs.page }}
        archive: false
        overwrite: true

    - name: Comment
      if: ${{ !cancelled() && steps.gate.outputs.comment }}
      continue-on-error: true
      shell: bash
      run: >-
        "$FIELDGATE_OWN_PYTHON" -I -X utf8 -m gate comment --only-warn --result="$RESULT"
        --name="$NAME" --comment="$MODE" ${URL:+"--report-url=$URL"}
      env:
        FIELDGATE_OWN_PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        RESULT: ${{ steps.gate.outputs.result-path }}
        NAME: ${{ steps.plan.outputs.name }}
        MODE: ${{ steps.gate.outputs.comment }}
        URL: ${{ steps.page.outputs.artifact-url }}
        # Git Bash on Windows would rewrite a name that looks like a path.
        MSYS_NO_PATHCONV: "1"

    - name: Upload the reports
      if: ${{ !cancelled() && steps.gate.outputs.result-path }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.report-artifact }}
        path: |
          ${{ steps.gate.outputs.result-path }}
          ${{ steps.gate.outputs.report-path }}
          ${{ steps.gate.outputs.html-path }}
          ${{ steps.gate.outputs.junit-path }}
        overwrite: true

    - name: Upload the shard's grades
      if: ${{ !cancelled() && steps.gate.outputs.grades-path }}
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.grades-artifact }}
        path: ${{ steps.gate.outputs.grades-path }}
        overwrite: true

    - name: Save scores and outputs
      if: ${{ !cancelled() && steps.gate.outputs.has-scores }}
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.plan.outputs.scores }}
        key: ${{ steps.plan.outputs.scores-key }}

    - name: Save models
      if: ${{ !cancelled() && steps.gate.outputs.models-key }}
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.plan.outputs.models }}
        key: ${{ steps.gate.outputs.models-key }}
