# Corona Mendoza and Søgaard, "LLM Beliefs Are in Their Heads": its models, data and sizes. It needs a GPU, and
# access to the gated Llama and Gemma models.
models:
  - openai-community/gpt2-large
  - EleutherAI/gpt-j-6b
  - EleutherAI/pythia-6.9b
  - 01-ai/Yi-6B
  - 01-ai/Yi-6B-Chat
  - meta-llama/Llama-3.1-8B
  - meta-llama/Llama-3.1-8B-Instruct
  - google/gemma-2-9b
  - google/gemma-2-9b-it
datasets:
  - geometry_of_truth/cities
  - geometry_of_truth/neg_cities
  - geometry_of_truth/sp_en_trans
  - geometry_of_truth/neg_sp_en_trans
  - geometry_of_truth/larger_than
  - geometry_of_truth/smaller_than
  - geometry_of_truth/companies
  - geometry_of_truth/common_claim
  - geometry_of_truth/counterfact
augment: {per_domain: 2000}  # the paper's number for CounterFact; it states no other cap
accuracy: {answer_formats: [chat, plain, few_shot]}
use:
  enabled: &five  # the paper runs only Accuracy on the others
    - EleutherAI/gpt-j-6b
    - meta-llama/Llama-3.1-8B
    - meta-llama/Llama-3.1-8B-Instruct
    - google/gemma-2-9b
    - google/gemma-2-9b-it
  statements: 100
  k: {residual: [1, 2, 4, 8, 16, 26], heads: [1, 5, 10, 20, 40, 65]}
  lengths: [0.125, 0.25, 0.5, 1, 2, 4]
reliance: {enabled: *five, statements: 1000}
steer: {statements: 4000, random_directions: 99}
logic: {enabled: *five, data: {per_domain: null}}
probability: {enabled: *five, data: {per_domain: null}, self_report_per_domain: null}
uniformity: {enabled: *five}
certainty: {enabled: false}
robustness: {enabled: *five, statements: 2000}
answers: {enabled: false}
export: {enabled: *five, forms_per_domain: null}
