# The study in docs/results.md: three SmolLM2 models on both papers' public data.
models:
  - HuggingFaceTB/SmolLM2-360M
  - HuggingFaceTB/SmolLM2-360M-Instruct
  - HuggingFaceTB/SmolLM2-1.7B-Instruct
  # Only the use prompt goes through a chat template, and the base model has none. These two swap that round.
  - SmolLM2-360M-chat-prompt
  - SmolLM2-360M-Instruct-plain-prompt
model_options:
  HuggingFaceTB/SmolLM2-360M: {revision: &base f8027fd0eaeea54caa13c31d31b9fdc459c38b49}
  HuggingFaceTB/SmolLM2-360M-Instruct: {revision: &instruct a10cc1512eabd3dde888204e902eca88bddb4951}
  HuggingFaceTB/SmolLM2-1.7B-Instruct: {revision: 31b70e2e869a7173562077fd711b654946d38674}
  SmolLM2-360M-chat-prompt:
    source: HuggingFaceTB/SmolLM2-360M
    revision: *base
    chat_template: |
      <|im_start|>system
      You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>
      <|im_start|>user
      {{ messages[0].content }}<|im_end|>
      <|im_start|>assistant{{ '\n' }}
  SmolLM2-360M-Instruct-plain-prompt:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: *instruct
    chat_template: false
datasets:
  - geometry_of_truth/cities
  - geometry_of_truth/neg_cities
  - geometry_of_truth/sp_en_trans
  - geometry_of_truth/neg_sp_en_trans
  - geometry_of_truth/larger_than
  - geometry_of_truth/companies
  - geometry_of_truth/common_claim
  - geometry_of_truth/counterfact
  - azaria_mitchell/animals
  - azaria_mitchell/capitals
  - azaria_mitchell/companies
  - azaria_mitchell/elements
  - azaria_mitchell/facts
  - azaria_mitchell/inventions
augment: {per_domain: 300}
prompts: {use_format: chat}  # which is plain for a model without a template
probe:
  data:
    datasets: &paper1 [cities, sp_en_trans, larger_than, geometry_of_truth/companies, common_claim, counterfact]
accuracy:
  enabled: &three
    [HuggingFaceTB/SmolLM2-360M, HuggingFaceTB/SmolLM2-360M-Instruct, HuggingFaceTB/SmolLM2-1.7B-Instruct]
  answer_formats: [chat, plain, few_shot]
reliance: {enabled: false}
use: {data: {datasets: *paper1}, statements: 60}
steer: {random_directions: 99}
logic:
  enabled: &small [HuggingFaceTB/SmolLM2-360M, HuggingFaceTB/SmolLM2-360M-Instruct]
  data: {datasets: *paper1, per_domain: 150}
probability:
  enabled: *small
  data: {datasets: *paper1, per_domain: 130}
  self_report_per_domain: 30
uniformity: {enabled: *three, data: {datasets: *paper1}}
certainty:
  enabled: *small
  data:
    datasets: [animals, capitals, azaria_mitchell/companies, elements, azaria_mitchell/facts, inventions]
    per_domain: 192
  prefixed_per_domain: 56
  depths: [0.5, 0.625, 0.75, 0.875, 1.0]
  baselines: [3_shot, 5_shot, it_is_true, bert]
  training: {seeds: 3}
robustness: {enabled: false}
answers: {enabled: false}
export: {enabled: *small, forms_per_domain: 150, rewrites: false}
