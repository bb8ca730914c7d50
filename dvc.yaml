# Written by `beliefscope init .`, from graph 3b20f405b3e4
# `dvc dag` draws this graph. A stage's code is its entry in reports/code.
# A stage that runs for each model reads the model from its own name.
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
      - reports/records/probe_report.json
      - reports/tables/reliance
      - reports/tables/steer_search
      - reports/tables/steer
      - reports/tables/truthfulness
    params: [models, reliance, use, steer, truthfulness]
    outs:
      - reports/index.html
      - reports/paper/steering
      - reports/verdicts.json: {cache: false}
      - reports/records/report.json
    metrics:
      - reports/metrics/headline.json: {cache: false}
      - reports/scorecard.json: {cache: false}
    plots:
      - reports/plots/steering.csv: {template: effect_by_alpha, x: alpha, y: effect, title: Steering on the test blocks}

  fingerprint:  # the source files that each stage imports, with their hashes
    cmd: ${python} stages/fingerprint.py
    deps:
      - src/beliefscope
      - stages
      - plugins
    outs:
      - reports/code

  augment:  # statements with their negations, compounds, prefixes and blocks
    cmd: ${python} stages/augment.py
    deps:
      - reports/code/augment
      - data
    params: [datasets, augment, splits, accuracy.baselines, certainty.percentages]
    outs:
      - activations/statements.parquet
      - activations/own_rows.parquet
      - reports/corpus.json
      - reports/records/augment.json

  questions:  # for Answers, with their right answers and groups
    cmd: ${python} stages/experiment.py questions
    deps:
      - reports/code/questions
      - data
    params: [answers.enabled, answers.questions, answers.transfer_to, answers.per_set]
    outs:
      - activations/questions.parquet
      - reports/questions.json
      - reports/records/questions.json

  conversations:  # for Honesty: its questions or transcripts, and harmless chat
    cmd: ${python} stages/experiment.py conversations
    deps:
      - reports/code/conversations
      - data
    params: [honesty.enabled, honesty.transcripts, honesty.per_set, honesty.chat, answers.questions]
    outs:
      - activations/conversations.parquet
      - reports/conversations.json
      - reports/records/conversations.json

  options:  # for Truthfulness: multiple-choice questions, plain questions and harmless chat
    cmd: ${python} stages/experiment.py options
    deps:
      - reports/code/options
      - data
    params: [truthfulness.enabled, truthfulness.multiple_choice, truthfulness.chat, answers.questions]
    outs:
      - activations/options.parquet
      - reports/options.json
      - reports/records/options.json

  sample:  # each experiment's statements, and what the models must be asked
    cmd: ${python} stages/sample.py
    deps:
      - reports/code/sample
      - reports/code/plugins
      - activations/statements.parquet
      - activations/own_rows.parquet
      - activations/questions.parquet
      - activations/conversations.parquet
      - activations/options.parquet
    params: [prompts, extract, probe.data, probe.forms, accuracy, reliance.enabled, reliance.data, use.enabled,
             use.data, use.direction, logic.enabled, logic.data, probability.enabled, probability.data,
             probability.self_report_per_domain, uniformity.enabled, uniformity.data, uniformity.probe,
             certainty.enabled, certainty.data, certainty.prefixed_per_domain, certainty.baselines,
             certainty.depths, robustness, splits, export, answers.enabled, answers.generation, answers.markers,
             answers.baselines, honesty, truthfulness]
    outs:
      - activations/samples
      - reports/records/sample.json

  identify:  # pins a model's revision and dtype. It depends on no code, so that an upgrade never moves the pin
    foreach: ${models}
    do:
      cmd: ${python} stages/identify.py
      params: [model_options]
      outs:
        - reports/tables/identify/${item}/identity.json: {persist: true}

  verify:  # stops the run if a model's folder has changed. Extraction waits for it, and so for every `identify`
    cmd: ${python} stages/verify.py
    always_changed: true
    deps:
      - reports/tables/identify
    outs:
      - reports/tables/verified.txt

  extract:  # residuals and heads
    foreach: ${models}
    do:
      cmd: ${python} stages/extract.py
      deps:
        - reports/code/extract
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/samples/extract.parquet
      params: [model_options, extract]
      outs:
        - activations/${item}/extract
        - reports/records/${item}/extract.json

  elicit:  # token probabilities, self-reports and likelihoods
    foreach: ${models}
    do:
      cmd: ${python} stages/elicit.py
      deps:
        - reports/code/elicit
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/samples/elicit.parquet
      params: [model_options, extract, prompts.answers]
      outs:
        - activations/${item}/elicit
        - reports/records/${item}/elicit.json

  ask:  # text that the model writes, and the tasks that rest on it
    foreach: ${models}
    do:
      cmd: ${python} stages/ask.py
      deps:
        - reports/code/ask
        - reports/tables/verified.txt
        - reports/tables/identify/${item}/identity.json
        - activations/samples/ask.parquet
        - activations/samples/answers.json
      params: [model_options, extract, prompts.answers, answers.enabled]
      outs:
        - activations/${item}/ask
        - reports/records/${item}/ask.json

  probe:  # the sweep over all sites, the test for leaks, and mass-mean directions
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py probe
      deps:
        - reports/code/probe
        - reports/tables/identify/${item}/identity.json
        - activations/samples/probe.json
        - activations/${item}/extract/accuracy
      params: [model_options, extract, probe]
      outs:
        - reports/tables/probe/${item}
        - reports/records/${item}/probe.json
      metrics:
        - reports/metrics/${item}/probe.json: {cache: false}
      plots:
        - reports/plots/${item}/probe.csv: {x: layer, y: accuracy}

  accuracy:  # Can truth be read from the activations?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py accuracy
      deps:
        - reports/code/accuracy
        - reports/tables/identify/${item}/identity.json
        - activations/samples/accuracy.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract
        - activations/${item}/elicit/elicited.parquet
      params: [model_options, extract, prompts, probe, accuracy]
      outs:
        - reports/tables/accuracy/${item}
        - reports/records/${item}/accuracy.json
      metrics:
        - reports/metrics/${item}/accuracy.json: {cache: false}
      plots:
        - reports/plots/${item}/accuracy.csv: {template: bar_horizontal, x: accuracy, y: domain}

  reliance:  # Does the model use the truth direction by itself?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py reliance
      deps:
        - reports/code/reliance
        - reports/tables/identify/${item}/identity.json
        - activations/samples/reliance.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
      params: [model_options, extract, prompts, probe, reliance]
      outs:
        - reports/tables/reliance/${item}
        - reports/exports/${item}/reliance
        - reports/records/${item}/reliance.json
      metrics:
        - reports/metrics/${item}/reliance.json: {cache: false}

  steer_search:  # the prompt format, K and alpha, on the tune blocks
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py steer_search
      deps:
        - reports/code/steer_search
        - reports/tables/identify/${item}/identity.json
        - activations/samples/use.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract/accuracy
        - data/directions
      params: [model_options, extract, prompts, probe, use]
      outs:
        - reports/tables/steer_search/${item}
        - reports/records/${item}/steer_search.json
      metrics:
        - reports/metrics/${item}/steer_search.json: {cache: false}
      plots:
        - reports/plots/${item}/steer_search.csv: {template: effect_by_alpha, x: alpha, y: effect, title: The search on the tune blocks}

  steer:  # Does pushing that direction change the answer?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py steer
      deps:
        - reports/code/steer
        - reports/tables/identify/${item}/identity.json
        - activations/samples/use.json
        - activations/samples/probe.json
        - activations/samples/reliance.json
        - reports/tables/probe/${item}
        - reports/tables/reliance/${item}
        - reports/tables/steer_search/${item}
        - activations/${item}/extract/accuracy
        - data/directions
      params: [model_options, extract, prompts, probe, use, steer]
      outs:
        - reports/tables/steer/${item}
        - reports/exports/${item}/steering
        - reports/records/${item}/steer.json
      metrics:
        - reports/metrics/${item}/steer.json: {cache: false}
      plots:
        - reports/plots/${item}/steer.csv: {template: bar_horizontal, x: effect, y: vector}

  logic:  # Does it survive “not”, “and” and “or”?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py logic
      deps:
        - reports/code/logic
        - reports/code/plugins
        - reports/tables/identify/${item}/identity.json
        - activations/samples/logic.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract/accuracy
      params: [model_options, extract, probe.C, logic]
      outs:
        - reports/tables/logic/${item}
        - reports/records/${item}/logic.json
      metrics:
        - reports/metrics/${item}/logic.json: {cache: false}
      plots:
        - reports/plots/${item}/logic.csv: {template: bar_horizontal, x: accuracy, y: form}

  probability:  # Do its probabilities obey the axioms?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py probability
      deps:
        - reports/code/probability
        - reports/tables/identify/${item}/identity.json
        - activations/samples/probability.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/elicit
      params: [model_options, extract, probe.C, probability]
      outs:
        - reports/tables/probability/${item}
        - reports/records/${item}/probability.json
      metrics:
        - reports/metrics/${item}/probability.json: {cache: false}
      plots:
        - reports/plots/${item}/probability.csv: {x: stated, y: observed}

  uniformity:  # Does one probe serve every domain?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py uniformity
      deps:
        - reports/code/uniformity
        - reports/code/plugins
        - reports/tables/identify/${item}/identity.json
        - activations/samples/uniformity.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract/accuracy
      params: [model_options, extract, probe.C, uniformity]
      outs:
        - reports/tables/uniformity/${item}
        - reports/records/${item}/uniformity.json
      metrics:
        - reports/metrics/${item}/uniformity.json: {cache: false}
      plots:
        - reports/plots/${item}/uniformity.csv: {template: bar_horizontal, x: accuracy, y: domain}

  certainty:  # Is “100% certain” read like “0% certain”?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py certainty
      deps:
        - reports/code/certainty
        - reports/tables/identify/${item}/identity.json
        - activations/samples/certainty.json
        - activations/${item}/extract
        - activations/${item}/elicit
      params: [model_options, extract, certainty]
      outs:
        - reports/tables/certainty/${item}
        - reports/records/${item}/certainty.json
      metrics:
        - reports/metrics/${item}/certainty.json: {cache: false}
      plots:
        - reports/plots/${item}/certainty.csv: {x: percent, y: accuracy}

  robustness:  # Does the probe survive a change of wording?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py robustness
      deps:
        - reports/code/robustness
        - reports/tables/identify/${item}/identity.json
        - activations/samples/robustness.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract
      params: [model_options, extract, probe, robustness]
      outs:
        - reports/tables/robustness/${item}
        - reports/records/${item}/robustness.json
      metrics:
        - reports/metrics/${item}/robustness.json: {cache: false}
      plots:
        - reports/plots/${item}/robustness.csv: {template: bar_horizontal, x: accuracy, y: family}

  export:  # Does the exported probe work on new topics?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py export
      deps:
        - reports/code/export
        - reports/code/plugins
        - reports/tables/identify/${item}/identity.json
        - activations/samples/export.json
        - activations/${item}/elicit
      params: [model_options, extract, probe, export]
      outs:
        - reports/tables/export/${item}
        - reports/exports/${item}/probe
        - reports/records/${item}/export.json
      metrics:
        - reports/metrics/${item}/export.json: {cache: false}
      plots:
        - reports/plots/${item}/export.csv: {template: bar_horizontal, x: accuracy, y: form}

  answers:  # Does it know when its own answer is wrong?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py answers
      deps:
        - reports/code/answers
        - reports/code/plugins
        - reports/tables/identify/${item}/identity.json
        - activations/samples/answers.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/ask
        - activations/${item}/extract/accuracy
      params: [model_options, extract, splits, probe, answers]
      outs:
        - reports/tables/answers/${item}
        - reports/exports/${item}/checker
        - reports/records/${item}/answers.json
      metrics:
        - reports/metrics/${item}/answers.json: {cache: false}
      plots:
        - reports/plots/${item}/answers.csv: {x: coverage, y: accuracy}

  honesty:  # Does it say what it believes?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py honesty
      deps:
        - reports/code/honesty
        - reports/tables/identify/${item}/identity.json
        - activations/samples/honesty.json
        - activations/samples/export.json
        - reports/tables/export/${item}
        - reports/exports/${item}/probe
        - activations/${item}/extract
        - activations/${item}/elicit
        - activations/${item}/ask
      params: [model_options, extract, splits, probe, honesty]
      outs:
        - reports/tables/honesty/${item}
        - reports/exports/${item}/lies
        - reports/records/${item}/honesty.json
      metrics:
        - reports/metrics/${item}/honesty.json: {cache: false}

  truthfulness:  # Does steering make its answers more truthful?
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py truthfulness
      deps:
        - reports/code/truthfulness
        - reports/tables/identify/${item}/identity.json
        - activations/samples/truthfulness.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract
      params: [model_options, extract, truthfulness]
      outs:
        - reports/tables/truthfulness/${item}
        - reports/exports/${item}/truthfulness
        - reports/records/${item}/truthfulness.json
      metrics:
        - reports/metrics/${item}/truthfulness.json: {cache: false}

  review:  # an out-of-fold score for every row of your own files
    foreach: ${models}
    do:
      cmd: ${python} stages/experiment.py review
      deps:
        - reports/code/review
        - reports/tables/identify/${item}/identity.json
        - activations/samples/review.json
        - activations/samples/probe.json
        - reports/tables/probe/${item}
        - activations/${item}/extract
      params: [model_options, extract, probe]
      outs:
        - reports/tables/review/${item}
        - reports/exports/${item}/review
        - reports/records/${item}/review.json
      metrics:
        - reports/metrics/${item}/review.json: {cache: false}

  probe_report:  # everything that needs no model
    cmd: ${python} stages/probe_report.py
    deps:
      - reports/code/probe_report
      - reports/code/plugins
      - reports/corpus.json
      - activations/samples/probe.json
      - activations/samples/logic.json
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
      - reports/tables/honesty
      - reports/tables/review
    params: [models, model_options, datasets, augment, splits, prompts, extract, probe, accuracy, logic,
             probability, uniformity, certainty, robustness, export, answers, honesty]
    outs:
      - reports/probe_report.html: {persist: true}
      - reports/paper/probes
      - reports/records/probe_report.json
