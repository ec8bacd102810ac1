"""An embedded language for vector code: running Python code on these objects emits LLVM IR.

A `for` statement over `FunctionBuilder.emit_loop` runs its body once, which emits one loop in the machine code. A `for`
statement over an ordinary Python sequence is unrolled.
"""
