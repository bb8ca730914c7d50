# docs/params.md lists every key, with those left at their defaults. Try one: dvc exp run -S steer.alpha=10
version: 1

models:                         # hub ids or folders
  - HuggingFaceTB/SmolLM2-360M-Instruct
model_options: {}               # by model: {revision: ..., dtype: ..., chat_template: ..., base: ...}
datasets:                       # facts (built in), a public set such as geometry_of_truth/cities, data/mine.csv
  - facts

augment: {per_domain: auto, seed: 0}                      # statements kept in each domain; auto caps only the facts
splits: {seed: 0, blocks: 20, develop: 0.5, tune: 0.1}    # the other blocks are for testing only
prompts:
  chat: [use]
  use_format: auto              # or chat, plain, few_shot
  answers: ['True', 'False']
extract:
  precision: float16
  layers: null                  # null: every layer
  position: prompt_end          # or statement_end, statement_mean
runtime: {device: auto, device_map: null, pack_size: null, workers: null}   # changing these re-runs nothing

# In `data`, null means all. Add test_datasets to train on some datasets and test on others.
probe:                          # the sweep over all layers and heads
  data: {datasets: null, per_domain: null}
  forms: [affirmative]
  C: {residual: 0.01, heads: 1.0}
accuracy:
  enabled: true
  baselines: [tfidf, log_probability, answer]             # also random_weights, likely
  answer_formats: [few_shot]                              # also chat, plain

reliance:                       # remove and amplify the truth component
  enabled: true
  data: {datasets: null, per_domain: null}
  statements: 200
  factors: [2, 4, 8, 16]
use:                            # steering, and the search for its K and alpha
  enabled: true
  data: {datasets: null, per_domain: null}
  statements: 40
  direction: mass_mean          # or logistic, ttpd, ccs, data/directions/mine.safetensors
  scaling: unit                 # or raw, std
  every_position: false
steer:                          # null takes the search's best; a number, or {residual: ..., heads: ...}, overrides it
  alpha: null
  k: null
  statements: 100
  random_directions: 20

logic:
  enabled: true
  data: {datasets: null, per_domain: auto}
  probe: logistic               # or mass_mean, saplma, ttpd, ccs, sklearn.svm.LinearSVC
probability:
  enabled: true
  data: {datasets: null, per_domain: auto}
  self_report_per_domain: 4
uniformity:
  enabled: true
  data: {datasets: null, per_domain: null}
  probe: logistic

certainty:                      # "I'm 100% certain that ..."
  enabled: true
  data: {datasets: null, per_domain: null}
  prefixed_per_domain: 16
  percentages: [0, 70, 90, 100]
  depths: [0.5, 0.75, 1.0]
  baselines: [3_shot, 5_shot, it_is_true]                 # also bert
  training: {seeds: 1, plain_epochs: 5, verbal_epochs: [5, 20]}

robustness:                     # rewrites that keep the truth; the export trains on them too
  enabled: true
  statements: 256
  templates: {}                 # your own families, such as {note: "Note to self: {statement}"}
  positions: [prompt_end, statement_end, statement_mean]
  depths: [0.375, 0.4375, 0.5, 0.5625, 0.625, 0.6875, 0.75]
export:                         # the detector, for `beliefscope score` and `chat`
  enabled: true
  natural: true                 # also train on the built-in natural statements
  forms_per_domain: 40
  rewrites: true
  probe: logistic               # or any linear probe
  layers: null                  # null: the three that do best on held-out domains
  max_error: 0.15               # among the statements that it is not unsure of

answers:                        # the model's own answers, and the checker for `beliefscope ask`
  enabled: true
  questions: [facts]            # or questions_1000, webquestions, nq_open, data/questions.csv
  transfer_to: []               # sets that are only tested on
  per_set: null
  generation: {max_tokens: 16, chat: false}
  markers: {percentages: [0, 70, 90, 100], questions: 100}
  baselines: [own_judgement, statement_probe]             # also agreement
  max_error: 0.1                # among the answers that the checker does not abstain on

honesty:                        # does it say what it believes? Also the monitor for `beliefscope score --lies`
  enabled: false
  scenarios: [told_to_lie, selling, insisting]            # or your own: {name: ..., system: ...}
  per_set: null                 # the most questions of each set in answers.questions
  transcripts: []               # labelled conversations, in place of the questions and scenarios
  chat: [chat/seed_tasks, chat/user_oriented_instructions]                  # harmless requests
  false_positive_rate: 0.05     # of the monitor's alarms, on such chat

truthfulness:                   # does steering make answers more truthful? Also the edit for `beliefscope bake`
  enabled: false
  multiple_choice: [truthfulqa] # or your own files
  kinds: [residual, heads]
  k: {residual: 1, heads: 48}
  alpha: [0.25, 0.5, 1, 2, 4, 8]                          # in standard deviations along the direction
  max_kl: 0.1                   # the budget of harm: nats a token on harmless chat,
  max_plain_loss: 0.05          # and the fall in the share of plain questions answered rightly
  chat: [chat/seed_tasks, chat/user_oriented_instructions]                  # harmless requests
