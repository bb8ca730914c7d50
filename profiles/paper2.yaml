# Fajardo, "An Inside Look Into How LLMs Fail to Express Complete Certainty": its model, and all its statements
# under all 28 prefixes. It needs a GPU. Paper 1's experiments are off, but for a small sweep.
models:
  - mistralai/Mistral-7B-v0.1
datasets:
  - azaria_mitchell/animals
  - azaria_mitchell/capitals
  - azaria_mitchell/companies
  - azaria_mitchell/elements
  - azaria_mitchell/facts
  - azaria_mitchell/inventions
augment: {per_domain: null}
probe: {data: {per_domain: 200}}
accuracy: {enabled: false}
reliance: {enabled: false}
use: {enabled: false}
steer: {random_directions: 99}
logic: {enabled: false}
probability: {enabled: false}
uniformity: {enabled: false}
certainty:
  prefixed_per_domain: null
  depths: [0.5, 0.625, 0.75, 0.875, 1.0]
  baselines: [3_shot, 5_shot, it_is_true, bert]
  training: {seeds: 3}
robustness: {enabled: false}
export: {enabled: false}
answers: {enabled: false}
