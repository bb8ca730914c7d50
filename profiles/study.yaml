# The study in docs/results.md: three SmolLM2 models and OLMo 2, on both papers' public data.
models:
  - HuggingFaceTB/SmolLM2-360M
  - HuggingFaceTB/SmolLM2-360M-Instruct
  - HuggingFaceTB/SmolLM2-1.7B-Instruct
  - allenai/OLMo-2-0425-1B-Instruct
model_options:
  HuggingFaceTB/SmolLM2-360M: {revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49}
  HuggingFaceTB/SmolLM2-360M-Instruct: {revision: a10cc1512eabd3dde888204e902eca88bddb4951}
  # The larger two run as they would on a GPU. A CPU without instructions for bfloat16 is faster in float32.
  HuggingFaceTB/SmolLM2-1.7B-Instruct: {revision: 31b70e2e869a7173562077fd711b654946d38674, dtype: bfloat16}
  allenai/OLMo-2-0425-1B-Instruct: {revision: 48d788eca847d4d7548f375ad03d3c9312f6139e, dtype: bfloat16}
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
augment: {per_domain: 200}
prompts: {use_format: few_shot}  # the one format that base and instruct models both answer
probe:
  data:
    datasets: &paper1 [cities, sp_en_trans, larger_than, geometry_of_truth/companies, common_claim, counterfact]
reliance:
  enabled: &families [HuggingFaceTB/SmolLM2-360M-Instruct, allenai/OLMo-2-0425-1B-Instruct]
  data: {datasets: *paper1}
use: {data: {datasets: *paper1}}
steer: {random_directions: 39}  # 99, as in the other profiles, would add a quarter of an hour
logic:
  enabled: &three
    [HuggingFaceTB/SmolLM2-360M, HuggingFaceTB/SmolLM2-360M-Instruct, allenai/OLMo-2-0425-1B-Instruct]
  data: {datasets: *paper1, per_domain: 120}
probability:
  enabled: *three
  data: {datasets: *paper1, per_domain: 60}
  self_report_per_domain: 12
uniformity: {data: {datasets: *paper1}}
certainty:
  enabled: *three
  data:
    datasets: [animals, capitals, azaria_mitchell/companies, elements, azaria_mitchell/facts, inventions]
    per_domain: 192
  prefixed_per_domain: 24
  depths: [0.5, 0.625, 0.75, 0.875, 1.0]
  baselines: [3_shot, 5_shot, it_is_true, bert]
  training: {seeds: 3}
robustness: {enabled: *families}
answers: {enabled: *families, questions: [questions_1000], max_error: 0.2}
export: {enabled: *families}
honesty: {enabled: *families, per_set: 300, chat_requests: 200}
truthfulness: {enabled: *families}
