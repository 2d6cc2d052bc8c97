eval_set: cases.jsonl
eval_set_sha256: d19fce5a811f3637b84ad6a13e6ae60444d5c541e260f633b127df6ed02e3a39
keep_answers: true
fields:
  label: {grader: exact, baseline: 0.9}
  items:
    grader: records
    baseline: 0.9
    fields:
      item: {grader: exact, normalize: text}
      quantity: {grader: exact}
  summary: {grader: semantic, version: 2, baseline: 0.8}
  fact: {grader: faithfulness, version: 2, baseline: 0.7}
