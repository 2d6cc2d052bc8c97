eval_set: cases.jsonl
eval_set_sha256: b07e008b233e987e52c805c3a61ca3f6c84c8b4011deb2b0b86f492806db0923
keep_answers: false
fields:
  label: {grader: exact, min: 0.5, baseline: 0.94}
  order: {grader: exact, normalize: text, tolerance: 0.02, baseline: 0.8444}
  topics: {grader: set, baseline: 0.9733}
