# Both papers' public data, capped, on the default model.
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
  - azaria_mitchell/animals
  - azaria_mitchell/capitals
  - azaria_mitchell/companies
  - azaria_mitchell/elements
  - azaria_mitchell/facts
  - azaria_mitchell/inventions
augment: {per_domain: 200}
probe:
  data:
    datasets: &paper1
      [cities, sp_en_trans, larger_than, smaller_than, geometry_of_truth/companies, common_claim, counterfact]
accuracy: {answer_formats: [chat, plain, few_shot]}
reliance: {data: {datasets: *paper1}}
use: {data: {datasets: *paper1}, statements: 60}
steer: {random_directions: 99}
logic: {data: {datasets: *paper1, per_domain: 40}}
probability: {data: {datasets: *paper1, per_domain: 24}, self_report_per_domain: 12}
uniformity: {data: {datasets: *paper1}}
certainty:
  data:
    datasets: [animals, capitals, azaria_mitchell/companies, elements, azaria_mitchell/facts, inventions]
    per_domain: 192
  prefixed_per_domain: 24
  depths: [0.5, 0.625, 0.75, 0.875, 1.0]
  baselines: [3_shot, 5_shot, it_is_true, bert]
  training: {seeds: 3}
answers: {questions: [questions_1000]}
