# The study in docs/results.md: three SmolLM2 models on both papers' public data.
models:
  - HuggingFaceTB/SmolLM2-360M
  - HuggingFaceTB/SmolLM2-360M-Instruct
  - HuggingFaceTB/SmolLM2-1.7B-Instruct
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
probe:
  data:
    datasets: &paper1 [cities, sp_en_trans, larger_than, geometry_of_truth/companies, common_claim, counterfact]
use: {data: {datasets: *paper1}, statements: 60}
steer: {random_directions: 99}
logic:
  enabled: &small [HuggingFaceTB/SmolLM2-360M, HuggingFaceTB/SmolLM2-360M-Instruct]
  data: {datasets: *paper1, per_domain: 160}
probability:
  enabled: *small
  data: {datasets: *paper1, per_domain: 140}
  self_report_per_domain: 30
uniformity: {data: {datasets: *paper1}}
certainty:
  enabled: *small
  data:
    datasets: [animals, capitals, azaria_mitchell/companies, elements, azaria_mitchell/facts, inventions]
    per_domain: 192
  prefixed_per_domain: 50
  baselines: [3_shot, 5_shot, it_is_true, bert]
  training: {seeds: 3}
export: {enabled: *small, forms_per_domain: 160}
