"""A student as one ONNX graph of standard operators, from the bytes of a text to its measures.

Start at `model.py`. Each other step mirrors the kernel of its name, and reads that kernel's tables.
"""
