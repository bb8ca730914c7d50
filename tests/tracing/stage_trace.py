"""Record what a stage imports and reads."""

import atexit
import builtins
import importlib
import json
import os
import sys
from functools import partial
from pathlib import Path

LARGE_LIBRARIES = {"torch", "transformers", "sklearn", "matplotlib", "pandas"}


def trace(stage):
    imported, real_import = set(), builtins.__import__
    if "WARM_SERVER" in os.environ:  # the libraries are loaded already, so the import statements are watched

        def watched(name, *args, **options):
            imported.add(name.partition(".")[0])
            return real_import(name, *args, **options)

        builtins.__import__ = watched

    from beliefscope.params import file
    from beliefscope.params.section import Section

    read, keys, names, load = set(), set(), {}, file.load_params
    # What starts and records a stage, or validates params.yaml, bears on no result.
    validating = {
        f"beliefscope.{name}"
        for name in (
            *(
                "pipeline.entry",
                "pipeline.graph",
                "pipeline.running",
                "pipeline.dvc_file",
                "pipeline.dvc_guards",
                "pipeline.dvc_progress",
                "progress",
            ),
            *("workspace.lock", "workspace.replacing", "workspace.records", "experiments.registry"),
            *("text.forms", "text.prompts", "sites"),
        )
    }

    def audit(event, args):
        if event == "open" and isinstance(args[0], str | Path) and not args[2] & (os.O_WRONLY | os.O_RDWR):
            read.add(str(Path(args[0]).absolute()))

    def name_sections(section, prefix):
        names[id(section)] = prefix
        for key, value in section:
            if isinstance(value, Section):
                name_sections(value, f"{prefix}{key}.")

    def attribute(self, key):
        value = object.__getattribute__(self, key)
        if id(self) in names and key in type(self).model_fields and not isinstance(value, Section):
            keys.add(names[id(self)] + key)
        return value

    def load_params(*args):
        # Validation imports and reads every experiment's declaration, and no result depends on that.
        before, were_read = set(sys.modules), set(read)
        params = load(*args)
        store_files = importlib.import_module("beliefscope.activations.shards")
        validating.update(set(sys.modules) - before)
        read.intersection_update(were_read)
        name_sections(params, "")
        running = importlib.import_module("beliefscope.pipeline.running")
        running.digests = partial(unseen, running.digests)  # a stage's record hashes its inputs and outputs
        Section.__getattribute__ = attribute
        # These two open files in compiled code, where the audit hook does not see it.
        spy(store_files, "opened")
        if "TRACE_READS" in os.environ:
            spy(importlib.import_module("safetensors.numpy"), "load_file")
        return params

    def unseen(function, *args):
        were_read, result = set(read), function(*args)
        read.intersection_update(were_read)
        return result

    def untraced(function, *args):
        before, were_read = set(sys.modules), set(keys)
        unseen(function, *args)
        validating.update(set(sys.modules) - before)
        keys.intersection_update(were_read)

    def spy(module, function):
        original = getattr(module, function)
        setattr(module, function, lambda path: read.add(str(Path(path).absolute())) or original(path))

    def save():
        modules = [name for name in sys.modules if name.startswith("beliefscope.")]
        found = {
            "read": sorted(read),
            "params": sorted(keys),
            "modules": modules,
            "libraries": sorted(LARGE_LIBRARIES & (imported or set(sys.modules))),
            "validating": sorted(validating),
        }
        Path(os.environ["TRACES"]).mkdir(exist_ok=True)
        Path(os.environ["TRACES"], f"{stage}.json").write_text(json.dumps(found))

    if stage == "extract":  # its preview only prints
        importlib.import_module("beliefscope.pipeline.stores")
        before = set(sys.modules)
        module = importlib.import_module("beliefscope.pipeline.dvc_preview")
        validating.update(set(sys.modules) - before)
        module.preview = partial(untraced, module.preview)

    file.load_params = load_params
    if "TRACE_READS" in os.environ:  # it slows Python down
        sys.addaudithook(audit)
    atexit.register(save)


def start(arguments):
    if "NO_FIGURES" in os.environ and arguments[0].endswith("report.py"):
        sections = importlib.import_module("beliefscope.report.sections")
        save = sections.Contents._save
        sections.Contents._save = lambda self, exhibits, *more, **options: save(
            self, (own for own in exhibits if not callable(own.content)), *more, **options
        )
    if "DVC_STAGE" in os.environ and arguments[0].startswith("stages/"):
        trace(os.environ["DVC_STAGE"].split("@")[0])
