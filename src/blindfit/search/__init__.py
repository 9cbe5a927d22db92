"""The plan of a fit, the catalogue of candidates, and the stages that carry the plan out."""
