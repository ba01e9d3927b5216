"""Which cognitive signal carries which linguistic property (Ren and Xiong, 2022)."""
