# `dvc dag` draws this graph. Only extract, elicit, ask, reliance, steer_search and steer load a model's weights.
# A stage's code is its entry in reports/code. A per-model stage reads its model from its own name.
vars:
  # The workspace's .venv if it has one, else the active environment. Without a POSIX shell, write: python
  # torch's threads wait by spinning, which is 20 times slower when another program takes a core: keep it short.
  - python: env PATH="$DVC_ROOT/.venv/bin:$PATH" GOMP_SPINCOUNT=3000 python

stages:
  report:  # the last to run. It stands first because `dvc exp show` lists metrics in the order of this file
    cmd: ${python} stages/report.py
    deps:
      - reports/code/report
      - reports/probe_report.html
      - reports/paper/probes
      - reports/tables/reliance
      - reports/tables/steer_search
      - reports/tables/steer
    params: [models, reliance, use, steer]
    outs:
      - reports/index.html
      - reports/paper/steering
      - reports/verdicts.json: {cache: false}
    metrics:
      - reports/metrics/headline.json: {cache: false}
      - reports/scorecard.json: {cache: false}
    plots:
      - reports/plots/steering.csv: {template: effect_by_alpha, x: alpha, y: effect, title: Steering on the test blocks}

  fingerprint:  # the source files that each stage imports, with their hashes
    cmd: ${python} stages/fingerprint.py
    deps: [src/beliefscope, stages, plugins]
    outs: [reports/code]

  augment:  # statements with their negations, compounds, prefixes and blocks
    cmd: ${python} stages/augment.py
    deps: [reports/code/augment, data]
    params: [datasets, augment, splits, accuracy.baselines, certainty.percentages]
    outs: [activations/statements.parquet, activations/own_rows.parquet, reports/corpus.json]

  sample:  # each experiment's statements, and what the models must be asked
    cmd: ${python} stages/sample.py
    deps: [reports/code/sample, reports/code/plugins, activations/statements.parquet, activations/own_rows.parquet]
    params: [
      prompts, probe.data, probe.forms, export, robustness, extract, splits,
      accuracy, answers.enabled,
      reliance.enabled, reliance.data,
      use.enabled, use.data, use.direction,
      logic.enabled, logic.data,
      probability.enabled, probability.data, probability.self_report_per_domain,
      uniformity.enabled, uniformity.data, uniformity.probe,
      certainty.enabled, certainty.data, certainty.prefixed_per_domain, certainty.baselines,
    ]
    outs: [activations/samples]

  questions:  # for Answers, with their right answers and groups
    cmd: ${python} stages/questions.py
    deps: [reports/code/questions, data]
    params: [answers.enabled, answers.questions, answers.transfer_to, answers.per_set]
    outs: [activations/questions.parquet, reports/questions.json]

  identify:  # a model's name, pinned to a revision and a dtype
    foreach: ${models}
    do:
      cmd: ${python} stages/identify.py
      params: [model_options]  # and no code, so that an upgrade never moves the pin
      outs:  # persist turns the run cache off, which would bring back the pin of weights since replaced
        - reports/tables/identify/${item}/identity.json: {persist: true}

  verify:  # stops the run if a model's folder has changed. Extraction waits for it, and so for every `identify`
    cmd: ${python} stages/verify.py
    always_changed: true
    deps: [reports/tables/identify]
    outs: [reports/tables/verified.txt]

  extract:  # residuals and heads
    foreach: ${models}
    do:
      cmd: ${python} stages/extract.py
      deps:
        - reports/code/extract
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/samples/extract.parquet
      params: [model_options, prompts, extract, certainty.depths, robustness.depths]
      outs:
        - activations/${item}/extract

  elicit:  # token probabilities, self-reports and likelihoods
    foreach: ${models}
    do:
      cmd: ${python} stages/elicit.py
      deps:
        - reports/code/elicit
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/samples/elicit.parquet
      params: [model_options, prompts, extract]
      outs:
        - activations/${item}/elicit

  ask:  # the model's own answers, with their activations and log-probabilities
    foreach: ${models}
    do:
      cmd: ${python} stages/ask.py
      deps:
        - reports/code/ask
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/questions.parquet
      params: [model_options, prompts, extract, answers.enabled, answers.generation, answers.markers, answers.baselines]
      outs:
        - activations/${item}/ask

  probe:  # the sweep over all sites, the test for leaks, and mass-mean directions
    foreach: ${models}
    do:
      cmd: ${python} stages/probe.py
      deps:
        - reports/code/probe
        - activations/${item}/extract/accuracy
        - activations/samples/probe.parquet
      params: [probe]
      outs:
        - reports/tables/probe/${item}
      metrics:
        - reports/metrics/${item}/probe.json: {cache: false}
      plots:
        - reports/plots/${item}/probe.csv: {x: layer, y: accuracy}

  accuracy:  # held-out accuracy, significance and baselines
    foreach: ${models}
    do:
      cmd: ${python} stages/accuracy.py
      deps:
        - reports/code/accuracy
        - activations/${item}/extract
        - activations/${item}/elicit/elicited.parquet
        - reports/tables/probe/${item}
        - activations/samples/probe.parquet
        - activations/samples/likely.parquet
      params: [prompts, probe, accuracy]
      outs:
        - reports/tables/accuracy/${item}
      metrics:
        - reports/metrics/${item}/accuracy.json: {cache: false}
      plots:
        - reports/plots/${item}/accuracy.csv: {template: bar_horizontal, x: accuracy, y: domain}

  logic:  # coherence across logical forms
    foreach: ${models}
    do:
      cmd: ${python} stages/logic.py
      deps:
        - reports/code/logic
        - reports/code/plugins
        - activations/${item}/extract/accuracy
        - reports/tables/probe/${item}
        - activations/samples/logic.parquet
      params: [probe.C, logic]
      outs:
        - reports/tables/logic/${item}
      metrics:
        - reports/metrics/${item}/logic.json: {cache: false}
      plots:
        - reports/plots/${item}/logic.csv: {template: bar_horizontal, x: accuracy, y: form}

  probability:  # coherence of probabilities
    foreach: ${models}
    do:
      cmd: ${python} stages/probability.py
      deps:
        - reports/code/probability
        - activations/${item}/elicit
        - reports/tables/probe/${item}
        - activations/samples/probability.parquet
      params: [probe.C, probability]
      outs:
        - reports/tables/probability/${item}
      metrics:
        - reports/metrics/${item}/probability.json: {cache: false}
      plots:
        - reports/plots/${item}/probability.csv: {x: stated, y: observed}

  uniformity:  # one direction for all domains?
    foreach: ${models}
    do:
      cmd: ${python} stages/uniformity.py
      deps:
        - reports/code/uniformity
        - reports/code/plugins
        - activations/${item}/extract/accuracy
        - reports/tables/probe/${item}
        - activations/samples/uniformity.parquet
      params: [probe.C, uniformity]
      outs:
        - reports/tables/uniformity/${item}
      metrics:
        - reports/metrics/${item}/uniformity.json: {cache: false}
      plots:
        - reports/plots/${item}/uniformity.csv: {template: bar_horizontal, x: accuracy, y: domain}

  certainty:  # paper 2
    foreach: ${models}
    do:
      cmd: ${python} stages/certainty.py
      deps:
        - reports/code/certainty
        - activations/${item}/extract
        - activations/${item}/elicit
        - activations/samples/certainty.parquet
      params: [certainty.enabled, certainty.training]
      outs:
        - reports/tables/certainty/${item}
      metrics:
        - reports/metrics/${item}/certainty.json: {cache: false}
      plots:
        - reports/plots/${item}/certainty.csv: {x: percent, y: accuracy}

  robustness:  # is it truth, or the wording?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py robustness
      deps:
        - reports/code/robustness
        - activations/${item}/extract
        - reports/tables/probe/${item}
        - activations/samples/robustness.parquet
      params: [extract, probe, robustness]
      outs:
        - reports/tables/robustness/${item}
      metrics:
        - reports/metrics/${item}/robustness.json: {cache: false}
      plots:
        - reports/plots/${item}/robustness.csv: {template: bar_horizontal, x: accuracy, y: family}

  export:  # the calibrated probe for `beliefscope score`
    foreach: ${models}
    do:
      cmd: ${python} stages/export.py
      deps:
        - reports/code/export
        - activations/${item}/extract
        - activations/samples/export.parquet
      params: [model_options, extract, probe, export, robustness.positions, robustness.depths]
      outs:
        - reports/tables/export/${item}
        - reports/exports/${item}/probe
      metrics:
        - reports/metrics/${item}/export.json: {cache: false}
      plots:
        - reports/plots/${item}/export.csv: {template: bar_horizontal, x: accuracy, y: form}

  answers:  # does it know when it is wrong? And the checker for `beliefscope ask`
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py answers
      deps:
        - reports/code/answers
        - activations/questions.parquet
        - activations/${item}/ask
        - activations/${item}/extract/accuracy
        - activations/samples/probe.parquet
        - reports/tables/probe/${item}
      params: [model_options, splits, extract, probe, answers]
      outs:
        - reports/tables/answers/${item}
        - reports/exports/${item}/checker
      metrics:
        - reports/metrics/${item}/answers.json: {cache: false}
      plots:
        - reports/plots/${item}/answers.csv: {x: coverage, y: accuracy}

  review:  # an out-of-fold score for every row of your own files
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py review
      deps:
        - reports/code/review
        - activations/${item}/extract
        - activations/samples/probe.parquet
        - activations/samples/review.parquet
      params: [probe]
      outs:
        - reports/tables/review/${item}
        - reports/exports/${item}/review
      metrics:
        - reports/metrics/${item}/review.json: {cache: false}

  reliance:  # remove and amplify the truth component
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py reliance
      deps:
        - reports/code/reliance
        - reports/tables/identify/${item}/identity.json
        - reports/tables/probe/${item}
        - activations/samples/reliance.parquet
      params: [model_options, prompts, extract, probe, reliance]
      outs:
        - reports/tables/reliance/${item}
        - reports/exports/${item}/reliance
      metrics:
        - reports/metrics/${item}/reliance.json: {cache: false}

  steer_search:  # the prompt format, K and alpha, on the tune blocks
    foreach: ${models}
    do:
      cmd: ${python} stages/steer_search.py
      deps:
        - reports/code/steer_search
        - reports/tables/identify/${item}/identity.json
        - activations/${item}/extract/accuracy
        - reports/tables/probe/${item}
        - activations/samples/use.parquet
        - activations/samples/use_direction.parquet
        - data/directions
      params: [model_options, prompts, probe.C, use]
      outs:
        - reports/tables/steer_search/${item}
      metrics:
        - reports/metrics/${item}/steer_search.json: {cache: false}
      plots:
        - reports/plots/${item}/steer_search.csv: {template: effect_by_alpha, x: alpha, y: effect, title: The search on the tune blocks}

  steer:  # the effect and its controls, on the test blocks
    foreach: ${models}
    do:
      cmd: ${python} stages/steer.py
      deps:
        - reports/code/steer
        - reports/tables/identify/${item}/identity.json
        - activations/${item}/extract/accuracy
        - reports/tables/probe/${item}
        - activations/samples/use.parquet
        - activations/samples/use_direction.parquet
        - data/directions
        - reports/tables/steer_search/${item}
        - reports/tables/reliance/${item}
      params: [model_options, prompts, extract, probe, use, steer]
      outs:
        - reports/tables/steer/${item}
        - reports/exports/${item}/steering
      metrics:
        - reports/metrics/${item}/steer.json: {cache: false}
      plots:
        - reports/plots/${item}/steer.csv: {template: bar_horizontal, x: effect, y: vector}

  probe_report:  # everything that needs no model
    cmd: ${python} stages/probe_report.py
    deps:
      - reports/code/probe_report
      - reports/corpus.json
      - activations/samples/probe.parquet
      - activations/samples/logic.parquet
      - reports/tables/identify
      - reports/tables/probe
      - reports/tables/accuracy
      - reports/tables/logic
      - reports/tables/probability
      - reports/tables/uniformity
      - reports/tables/certainty
      - reports/tables/robustness
      - reports/tables/export
      - reports/tables/answers
      - reports/tables/review
    params: [models, model_options, datasets, augment, splits, prompts, extract,
             probe, accuracy, logic, probability, uniformity, certainty, robustness, export, answers]
    outs:  # persist turns the run cache off, which would skip the removal of another run's scorecard
      - reports/probe_report.html: {persist: true}
      - reports/paper/probes
