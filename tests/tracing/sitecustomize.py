"""Loaded by every Python that the pipeline tests start. In a stage, it records what is imported and read."""

import atexit
import json
import os
import sys
from pathlib import Path


def trace(stage):
    from beliefscope.params import file
    from beliefscope.params.section import Section

    read, keys, names, load = set(), set(), {}, file.load_params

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
        params = load(*args)
        name_sections(params, "")
        Section.__getattribute__ = attribute
        # These two open files in compiled code, where the audit hook does not see it.
        for module, function in (
            ("beliefscope.store.files", "opened"),
            ("beliefscope.pipeline.steering", "load_file"),
        ):
            if module in sys.modules:
                spy(sys.modules[module], function)
        return params

    def spy(module, function):
        original = getattr(module, function)
        setattr(module, function, lambda path: read.add(str(Path(path).absolute())) or original(path))

    def save():
        modules = [name for name in sys.modules if name.startswith("beliefscope.") or name == "transformers"]
        found = {"read": sorted(read), "params": sorted(keys), "modules": modules}
        Path(os.environ["TRACES"]).mkdir(exist_ok=True)
        Path(os.environ["TRACES"], f"{stage}.json").write_text(json.dumps(found))

    file.load_params = load_params
    if "TRACE_READS" in os.environ:  # it slows Python down
        sys.addaudithook(audit)
    atexit.register(save)


if "DVC_STAGE" in os.environ and any(argument.startswith("stages/") for argument in sys.orig_argv):
    trace(os.environ["DVC_STAGE"].split("@")[0])
