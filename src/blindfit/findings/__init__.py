"""What a fit found, as plain records, and every sentence and table that describes them.

The terminal, JSON, the report and the labelling page only draw what this package words.
"""
