# What mypy needs to read Cython's pure-Python mode: C numbers are Python numbers.
import builtins
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar

_T = TypeVar("_T")

bint: TypeAlias = builtins.int
char: TypeAlias = builtins.int
uchar: TypeAlias = builtins.int
ushort: TypeAlias = builtins.int
int: TypeAlias = builtins.int
uint: TypeAlias = builtins.int
longlong: TypeAlias = builtins.int
ulonglong: TypeAlias = builtins.int
Py_ssize_t: TypeAlias = builtins.int
float: TypeAlias = builtins.float
double: TypeAlias = builtins.float
void: TypeAlias = None

NULL: Any
nogil: AbstractContextManager[None]
gil: AbstractContextManager[None]

def address(value: object) -> Any: ...
def cast(kind: type[_T], value: object) -> _T: ...
def declare(kind: type[_T], value: object = ...) -> _T: ...
def sizeof(value: object) -> builtins.int: ...
def cfunc(function: _T) -> _T: ...
def inline(function: _T) -> _T: ...
def final(cls: _T) -> _T: ...

p_void: TypeAlias = Any
p_uchar: TypeAlias = Any
p_float: TypeAlias = Any
p_double: TypeAlias = Any
p_ulonglong: TypeAlias = Any
p_char: TypeAlias = Any
p_const_uchar: TypeAlias = Any
