"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA or MPS would: mixed devices, and float64."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("lazy")  # a name that torch knows, and that needs no driver
aten = torch.ops.aten
TAKE_HOST_TENSORS = {aten.copy_, aten._to_copy, aten.index, aten.index_put_, aten.index_put}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        with torch.inference_mode(values.is_inference()):
            own = torch.Tensor._make_wrapper_subclass(
                cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
            )
        own.values_ = values
        return own

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise AssertionError("A tensor on the device was used outside `SecondDevice`.")

    def tolist(self):
        return self.values_.tolist()


class SecondDevice(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [own for own in tree_leaves((args, kwargs)) if isinstance(own, torch.Tensor)]
        is_there, target = any(isinstance(own, OnDevice) for own in tensors), kwargs.get("device")
        if not is_there and target != DEVICE:
            return function(*args, **kwargs)
        with self:  # in inference mode, operations such as `to` arrive whole
            if (
                function.overloadpacket == aten.to
                and (found := function.decompose(*args, **kwargs)) is not NotImplemented
            ):
                return found
        SecondDevice.operations += 1
        if "linalg" in str(function) and "norm" not in str(function):
            raise NotImplementedError(f"This device has no {function}.")
        on_host = [own for own in tensors if not isinstance(own, OnDevice) and own.ndim]
        indexes_host = function.overloadpacket in TAKE_HOST_TENSORS - {aten.copy_} and not isinstance(
            args[0], OnDevice
        )
        if is_there and on_host and (function.overloadpacket not in TAKE_HOST_TENSORS or indexes_host):
            raise RuntimeError(f"{function} was given tensors on two devices.")
        plain, options = tree_map(
            lambda own: own.values_ if isinstance(own, OnDevice) else own, (args, kwargs)
        )
        found = function(*plain, **options | ({"device": torch.device("cpu")} if target else {}))
        if target not in (None, DEVICE) or (
            function == aten.copy_.default and not isinstance(args[0], OnDevice)
        ):
            return found
        wrapped = tree_map(lambda own: OnDevice(own) if isinstance(own, torch.Tensor) else own, found)
        return (
            return_and_correct_aliasing(function, args, kwargs, wrapped)
            if function._schema.is_mutable
            else wrapped
        )
