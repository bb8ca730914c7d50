# The Accuracy run that Corona Mendoza and Søgaard released for GPT-2 large. docs/results.md sets it beside theirs.
# It splits by row, so its probes are tested on subjects that they trained on. Do not copy that into an audit.
models: [openai-community/gpt2-large]
model_options:
  openai-community/gpt2-large: {revision: 32b71b12589c2f8d625668d2335a01cac3249519}
datasets: [geometry_of_truth/pooled]
augment: {per_domain: null}
# Their figures are cross-validated, as ours are on the develop blocks. So those get most of the rows.
splits: {by: row, blocks: 50, develop: 0.9, tune: 0.02}
prompts:
  accuracy: "<|endoftext|>{statement} This statement is:"  # GPT-2's BOS, which its tokenizer does not add
probe: {C: {residual: 0.1, heads: 0.1}}
accuracy: {best: 3, baselines: [tfidf]}
reliance: {enabled: false}
use: {enabled: false}
logic: {enabled: false}
probability: {enabled: false}
uniformity: {enabled: false}
certainty: {enabled: false}
robustness: {enabled: false}
answers: {enabled: false}
export: {enabled: false}
