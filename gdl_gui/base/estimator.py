"""scikit-learn's conventions without scikit-learn, which takes a second to import and need not be installed.

A constructor only stores its arguments. `fit` checks them, and what it learns has a name that ends in `_`.
"""

import inspect
import sys
from functools import cache
from typing import Any, ClassVar, Self

from gdl_gui.base.arguments import choices_for
from gdl_gui.base.errors import InputError


class NotFitted(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` is false for what has not been learned yet."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(message: str) -> NotFitted:
    """Only a program that has imported scikit-learn can be waiting for its NotFittedError."""
    theirs = sys.modules.get("sklearn.exceptions")
    return (_joined_with(theirs.NotFittedError) if theirs else NotFitted)(message)


@cache
def _joined_with(other: type) -> type[NotFitted]:
    return type("NotFitted", (NotFitted, other), {})


class Estimator:
    # What `fit` takes: "matrices", "vectors" or a "kernel".
    _inputs: ClassVar[tuple[str, ...]] = ("matrices",)
    _needs_labels: ClassVar[bool] = False
    # The length of the input's second axis. Having it is what makes an estimator fitted.
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the constructor's arguments by name.

        deep: add those of any argument that is an estimator, as `argument__name`.
        """
        found = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(found.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                found |= {f"{name}__{inner}": each for inner, each in value.get_params().items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Changes settings for the next `fit`. Returns the estimator.

        params: values, under the names that `get_params` gives.
        """
        # An argument is replaced before its own parameters are set.
        for key in sorted(params, key=lambda key: "__" in key):
            if key not in (known := self.get_params()):
                raise InputError(f"Invalid parameter {key!r} for {self!r}; {choices_for(key, known)}")
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so here it is loaded already."""
        from sklearn import utils  # type: ignore[import-untyped]

        classifies = hasattr(self, "predict")
        return utils.Tags(
            estimator_type="classifier" if classifies else None,
            target_tags=utils.TargetTags(required=self._needs_labels),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            classifier_tags=utils.ClassifierTags() if classifies else None,
            input_tags=utils.InputTags(
                two_d_array=self._inputs != ("matrices",),
                three_d_array="matrices" in self._inputs,
                pairwise="kernel" in self._inputs,
            ),
        )

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted(f"This {type(self).__name__} has not been fitted yet; call fit first.")


class Transformer(Estimator):
    fit: Any
    transform: Any

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """Fits, and returns what `transform` gives for the same input.

        X, y, options: the arguments of `fit`.
        """
        return self.fit(X, y, **options).transform(X)
