"""The public API, keyed by the qualified names in docs/reference.md."""

import inspect

import paronym as pn
from paronym.graph.builder import Estimate
from paronym.knn import Evaluation

# Result types: functions return them, and users never call their constructors.
RESULTS = {
    "AllPairs": pn.AllPairs,
    "Clustering": pn.Clustering,
    "Edges": pn.Edges,
    "Estimate": Estimate,
    "Evaluation": Evaluation,
    "MatchModel": pn.MatchModel,
}
# The methods of a measure are an internal interface to the search, and not public API.
MEASURES = (pn.Hamming, pn.OM, pn.OMSpell, pn.OMTransitions)


def is_defined_in_paronym(member):
    return getattr(member, "__module__", "").startswith("paronym")


def _collect_public_names():
    exports = {name: getattr(pn, name) for name in pn.__all__}
    for prefix, module in exports.copy().items():
        if inspect.ismodule(module):
            del exports[prefix]
            for name in getattr(module, "__all__", dir(module)):
                member = getattr(module, name)
                if not name.startswith("_") and is_defined_in_paronym(member) and member not in exports.values():
                    exports[f"{prefix}.{name}"] = member
    return exports | RESULTS


def _collect_public_methods(prefix, cls):
    # inspect.isroutine also accepts a cached_property, which is not callable.
    members = inspect.getmembers(cls, lambda member: inspect.isroutine(member) and callable(member))
    return {
        f"{prefix}.{name}": method
        for name, method in members
        if not name.startswith("_") and is_defined_in_paronym(method)
    }


NAMES = _collect_public_names()
METHODS = {
    name: method
    for prefix, cls in NAMES.items()
    if inspect.isclass(cls) and cls not in MEASURES
    for name, method in _collect_public_methods(prefix, cls).items()
}
ERRORS = [name for name, member in NAMES.items() if inspect.isclass(member) and issubclass(member, Exception)]
CALLABLES = {name: member for name, member in NAMES.items() if name not in (*RESULTS, *ERRORS)} | METHODS
