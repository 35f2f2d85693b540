"""A trained network with its transform: rows and labels in and out in the user's own units."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.data.columns.cells import read_cells
from hypnic.data.columns.coding import filled, from_units, to_units, unseen_cells
from hypnic.data.columns.transform import label_position
from hypnic.engine.backend import Precision, serving_kernels
from hypnic.engine.chains.gaps import SWEEPS
from hypnic.engine.inference.calls import CONDITIONAL_STEPS, Inference
from hypnic.engine.stepping import Interruptible, finish
from hypnic.errors import InvalidData, InvalidRequest, Mismatch
from hypnic.model import decoding
from hypnic.model import file as model_file
from hypnic.model.decoding import LabelledRows
from hypnic.model.parts import Parts
from hypnic.spec.base import Label

Array = NDArray[Any]
InputRows = Any  # an array, or a list of lists or of records. None or NaN is a missing cell
Output = Literal["states", "probabilities"]
Pass = Literal["reconstruct", "encode", "classify", "free_energy"]  # the calls that draw nothing

LOWEST_TEMPERATURE = 0.01
HIGHEST_TEMPERATURE = 100
COPY_WORK = 50  # of a weight, in multiplications


@dataclass(frozen=True, slots=True)
class InferenceRequest:
    """A call that has been checked and not yet answered."""

    batch_key: Hashable  # requests with one key can run together, and each gets just what it would alone
    steps: int
    work: int  # in multiplications
    inputs: Array  # a line for each row
    compute: Callable[[Array], Interruptible[Tensor]]  # from inputs to the engine's results
    decode: Callable[[Array], Any]  # from those to the user's terms: an array, or `LabelledRows`
    unknown: NDArray[np.bool_] | None = None  # [rows, columns]: the given cells whose values the model does not know

    @property
    def count(self) -> int:
        return len(self.inputs)


class Model:
    def __init__(self, parts: Parts, precision: Precision = "auto") -> None:
        self.parts = parts
        self.network = parts.network
        self.transform = parts.transform
        self._precision = precision
        self._weight_count = sum(self.network.weight_counts)

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu", precision: Precision = "auto") -> Self:
        return cls.from_bytes(Path(path).read_bytes(), device, precision)

    @classmethod
    def from_bytes(cls, content: bytes, device: str = "cpu", precision: Precision = "auto") -> Self:
        parts = model_file.read(content)
        return cls(parts if device == "cpu" else parts.copy_to(torch.device(device)), precision)

    @property
    def nbytes(self) -> int:
        """Roughly the most memory that it takes, with the buffers and copies of weights that calls make."""
        return 6 * sum(tensor.nbytes for tensor in self.parts.tensors().values()) + 2**24

    # One call at a time

    def encode(self, rows: InputRows) -> Array:
        """Return the probabilities of the top hidden layer."""
        return self._run_alone(self.prepare_pass("encode", rows))

    def reconstruct(self, rows: InputRows) -> Array:
        """Return the rows after a pass up to the top hidden layer and down again."""
        return self._run_alone(self.prepare_pass("reconstruct", rows))

    def free_energy(self, rows: InputRows) -> Array:
        """Return each row's free energy. The lower it is, the more familiar the row."""
        return self._run_alone(self.prepare_pass("free_energy", rows))

    def classify(self, rows: InputRows) -> tuple[list[Label], Array]:
        """Return each row's likeliest label, and its probability for each of `transform.classes`."""
        probabilities = self._run_alone(self.prepare_pass("classify", rows))
        return self.likeliest(probabilities), probabilities

    def impute(self, rows: InputRows, **options: Any) -> Array:
        """Return the rows with their missing cells filled in. The options are those of `prepare_impute`."""
        return self._run_alone(self.prepare_impute(rows, **options))

    def sample(self, count: int, **options: Any) -> Array:
        """Return new rows. The options are those of `prepare_sample`."""
        return self._run_alone(self.prepare_sample(count, **options))

    def sample_with_labels(self, count: int, **options: Any) -> LabelledRows:
        """Return the rows that `sample` would, and the label of each."""
        answer: LabelledRows = finish(self.run([self.prepare_sample(count, labelled=True, **options)]))[0]
        return answer

    def likeliest(self, probabilities: Array) -> list[Label]:
        return [self.transform.classes[best] for best in probabilities.argmax(1)]

    # For a server, which checks each call first and then runs many together

    def prepare_pass(self, call: Pass, rows: InputRows) -> InferenceRequest:
        if call == "classify" and not self.transform.classes:
            raise Mismatch("The model was trained without labels, so it cannot classify.")
        given = read_cells(self.transform, rows)
        units = to_units(self.transform, given)
        unknown = unseen_cells(self.transform, given)
        has_gaps = bool(np.isnan(units.sum()))
        can_share = call == "reconstruct" and self._inference.reconstructs_in_integers and not has_gaps
        as_rows = partial(decoding.reconstructed, self.transform, given, unknown)
        passes = 1 + SWEEPS if has_gaps else 1
        return InferenceRequest(
            batch_key=(id(self), call) if can_share else object(),
            steps=1,
            work=len(units) * passes * 2 * self._weight_count,
            inputs=units,
            compute=partial(getattr(self._inference, call), has_gaps=has_gaps),
            decode=as_rows if call == "reconstruct" else np.asarray,
            unknown=unknown,
        )

    def prepare_impute(
        self, rows: InputRows, *, steps: int | None = None, seed: int = 0, offset: int = 0, expected: bool = False
    ) -> InferenceRequest:
        """A number gets its mean given the row's other cells, and a category its likeliest value.

        With `expected`, categories that are numbers get their mean too, which for 0 and 1 is a probability.
        `offset` is how many rows of the whole come before these.
        """
        given = read_cells(self.transform, rows)
        units = to_units(self.transform, given)
        _check_positive("steps", steps)
        steps = steps or CONDITIONAL_STEPS
        chains = int(np.isnan(units).any(1).sum()) * self._inference.chains_per_row
        return InferenceRequest(
            batch_key=object(),
            steps=steps,
            work=chains * self._conditional_chain_work(steps),
            inputs=units,
            compute=partial(self._inference.impute, steps=steps, seed=seed, offset=offset),
            decode=partial(decoding.imputed, self.transform, given, expected),
            unknown=unseen_cells(self.transform, given),
        )

    def prepare_sample(
        self,
        count: int,
        *,
        label: Label | None = None,
        steps: int | None = None,
        seed: int = 0,
        temperature: float = 1.0,
        output: Output | None = None,
        clamp: Any = None,
        offset: int = 0,
        labelled: bool = False,
    ) -> InferenceRequest:
        """With no `output`, intensities come as probabilities and other cells as states.

        `clamp` is one row, or record, whose cells every sample keeps. Its missing ones are drawn given those.
        `offset` is how many of the seed's samples come before these. If `labelled`, the answer is `LabelledRows`.
        """
        _check_positive("steps", steps)
        _check_positive("count", count)
        position = None if label is None else self._label_position(label)
        if not LOWEST_TEMPERATURE <= temperature <= HIGHEST_TEMPERATURE:
            raise InvalidRequest(f"temperature: It must be from {LOWEST_TEMPERATURE} to {HIGHEST_TEMPERATURE}.")
        as_means = self._units_as_means(output)
        tempering_work = 0 if temperature == 1 else COPY_WORK * self._weight_count
        decode = partial(from_units, self.transform) if clamp is None else partial(filled, self.transform, [clamp])
        if output != "probabilities":
            decode = partial(decode, seed=seed, first_row=offset)
        known_labels = None if position is None else np.full(count, position)

        if clamp is not None:
            steps = steps or CONDITIONAL_STEPS
            options: dict[str, Any] = {"label": position, "steps": steps, "seed": seed, "temperature": temperature}
            request = InferenceRequest(
                batch_key=object(),
                steps=steps,
                work=tempering_work + count * self._conditional_chain_work(steps),
                inputs=np.broadcast_to(self._clamped_units(clamp), (count, self.transform.units)),
                compute=partial(self._inference.clamp, as_means=as_means, offset=offset, **options),
                decode=decode,
                unknown=np.broadcast_to(unseen_cells(self.transform, [clamp]), (count, self.transform.columns)),
            )
        else:
            sampler = self._inference.sampler
            if steps is None or not self.network.rbm:
                steps = sampler.usual_steps
            starts = sampler.starts(count, position, seed, offset)
            if self.network.classes:
                known_labels = sampler.cluster_labels[starts[:, 1]]
            request = InferenceRequest(
                batch_key=(id(self), steps, temperature, as_means) if sampler.rows_are_independent else object(),
                steps=steps,
                work=tempering_work + count * (2 * steps * self.network.weight_counts[-1] + self._weight_count),
                inputs=starts,
                compute=partial(self._inference.sample, steps=steps, temperature=temperature, as_means=as_means),
                decode=decode,
            )
        return self._with_labels(request, known_labels, seed, offset) if labelled else request

    def run(self, requests: Sequence[InferenceRequest]) -> Interruptible[list[Any]]:
        """Answer requests that have one batch key, in one pass. It yields after each step, and holds no lock."""
        inputs = requests[0].inputs
        if len(requests) > 1:
            inputs = np.concatenate([request.inputs for request in requests])
        results = (yield from requests[0].compute(inputs)).cpu().numpy()
        answers = []
        for request in requests:
            answers.append(request.decode(results[: request.count]))
            results = results[request.count :]
        return answers

    @cached_property
    def _inference(self) -> Inference:
        kernels_for = partial(serving_kernels, precision=self._precision)
        return Inference(self.network, self.parts.clusters, self.parts.classifier, kernels_for)

    def _run_alone(self, request: InferenceRequest) -> Array:
        answer: Array = finish(self.run([request]))[0]
        return answer

    def _with_labels(self, request: InferenceRequest, known: Array | None, seed: int, offset: int) -> InferenceRequest:
        """Return a request for the same samples with their labels. If those are not `known`, they are drawn last."""
        if not self.transform.classes:
            raise Mismatch("The model was trained without labels, so its samples have none.")
        if known is not None:
            return replace(request, decode=partial(decoding.with_labels, self.transform, request.decode, known))
        return replace(
            request,
            batch_key=object(),
            compute=lambda inputs: self._inference.with_labels(request.compute(inputs), seed, offset),
            decode=partial(decoding.with_drawn_labels, self.transform, request.decode),
        )

    def _label_position(self, label: Label) -> int:
        position = label_position(self.transform, label)
        if not self.network.classes:
            raise Mismatch("Only the model's classifier has learned the labels, so it cannot draw rows of one label.")
        return position

    def _units_as_means(self, output: Output | None) -> int:
        """Return how many of a sample's first units are given as means."""
        counts = {None: self.transform.intensities, "states": 0, "probabilities": self.transform.units}
        if output not in counts:
            raise InvalidRequest("output: It must be `states` or `probabilities`.")
        return counts[output]

    def _clamped_units(self, clamp: Any) -> Array:
        unlearned = clamp.keys() & self.transform.other_columns if isinstance(clamp, Mapping) else None
        if unlearned:
            raise Mismatch(f"clamp: Samples have no column {min(unlearned)!r}. To choose their label, give `label`.")
        try:
            return to_units(self.transform, [clamp])
        except (InvalidData, Mismatch) as error:
            message, _, _ = str(error).replace("rows[0]", "clamp").partition(" Send a list of rows")
            raise type(error)(message) from None

    def _conditional_chain_work(self, steps: int) -> int:
        products = 5 if self.network.directed else 2  # through each layer, at each step
        return steps * products * self._weight_count


def _check_positive(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise InvalidRequest(f"{name}: It must be 1 or more.")
