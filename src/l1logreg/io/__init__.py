"""Text formats and model files.

`matrix_market` and `svmlight` know the two formats. Both read through `source`, which feeds bounded
chunks to the compiled `_tokenizer`, and write through `_formatter` into an atomic `output`.
`model_file` lays models out as Matrix Market files. `dataset_conversion` streams either format into a
folder of arrays, which `dataset` maps.
"""
