"""What FIX 4.4 allows in the messages that Cornhill reads, whether or not it has a use for it.

A layout lists tags and components. `!` marks a required tag, `a-b` is every tag from a to b, and
brackets after a count hold its repeating group, whose first tag starts each entry.
"""

from typing import Final

LAST_TAG: Final = 956

ENVELOPE: Final = """
    35! 49! 56! 34! 52! 43 50 57 90 91 97 115 116 122 128 129 142-145 212 213 347 369
    627[628-630] 93 89"""
"""The header and trailer, less the three fields that the codec deals with."""

MESSAGES: Final[dict[str, str]] = {
    "0": "112",
    "1": "112!",
    "2": "7! 16!",
    "3": "45! 371-373 Text",
    "4": "36! 123",
    "5": "Text",
    "A": "98! 108! 95 96 141 383 384[372 385] 464 553 554 789",
    "j": "372! 380! 45 379 Text",
    "D": "Order Terms Financing 23 81 117 140 192 193 232[233 234] 640",
    "G": "41! Order Terms Financing 37 66 192 193 586 640",
    "F": "41! 11! 54! 60! Owner Instrument Financing Underlyings Quantity Text 37 66 376 581 586",
    "H": "11! 54! Owner Instrument Financing Underlyings 37 790",
    "q": "11! 530! 60! Instrument Underlying Text 54 336 526 625",
    "s": "548! 549! 550! 552![Order 659] Terms Legs 23 81 117 140 232[233 234]",
    "V": """262! 263! 264! 267![269!] 146![Instrument Underlyings Legs] 265 266 286 386[336 625]
        546 547 812 815""",
    "x": "320! 559! Security Financing 263",
    "d": "320! 322! 323! Security 561 562 827",
    "f": "Security 31 60 291 292 324-334",
    "W": "268![269! Entry] Instrument Underlyings Legs 262 291 292 451 813 814",
    "X": "268![279! Entry Instrument Underlyings Legs 269 278 280 285 291 292 451] 262 813 814",
}

COMPONENTS: Final[dict[str, str]] = {
    "Text": "58 354 355",
    "Owner": "1 526 583 660 453[448 447 452 802[523 803]]",
    "Quantity": "38 152 468 469 516",
    "Order": """54! 11! Owner Quantity Text 12 13 70 75 77 120 121 203 229 377 479 497 528 529 544
        581 582 589-591 635 775 854 78[79 80 467 661 736 539[524 525 538 804[545 805]]]""",
    "Terms": """60! 40! Instrument Underlyings 15 18 21 44 59 63 64 99 100 110 111 114 126 168 210
        211 218 220-222 235 236 376 386[336 625] 388 389 423 427 432 480 481 494 513 662 663
        696-699 701 761 835-838 840-844 846-849""",
    "Instrument": """55 22 48 65 106 107 167 200-202 206 207 223-228 231 239 240 255 348-351
        454[455 456] 460 461 470-472 541 543 667 691 762 864[865-868] 873-876 947""",
    "Financing": "788 898 913-919",
    "Underlying": """311 241-247 256 305-310 312 313 315-318 362-365 435 436 457[458 459] 462 463
        542 592-595 763 810 877-879 882-886 887[888 889] 941""",
    "Underlyings": "711[Underlying]",
    "Legs": """555[600-603 248-254 257 556 596-599 604[605 606] 607-624 739 740 764 942 955 956]""",
    "Security": "Instrument Underlyings Legs Text 15 336 625 668 869 870[871 872]",
    "Entry": "Text 15 18 37 59 110 126 270-277 282-284 286-290 299 336 346 432 546 625 811",
}

FORMATS: Final[dict[str, str]] = {
    "natural": """7 16 34 36 45 78 90 93 95 146 212 232 267 268 348 350 354 362 364 369 383 384 386
        453 454 457 539 552 555 604 618 621 627 630 711 789 802 804 864 870 887""",
    "integer": """98 108 201 203 226 244 251 264 265 287 290 315 323 326 334 346 371 373 380 423 427
        452 460 462 538 549 550 559 581 582 607 660 661 663 668 698 775 788 803 805 812-815 827
        835-838 840-844 846 847 854 865 871 875 919""",
    "decimal": """12 31 38 44 80 99 110 111 140 152 192 202 210 211 218 223 227 228 231 236 245 246
        252 253 270 271 316 330-333 389 435 436 451 469 516 561 562 612 614 615 623 640 662 697 810
        811 849 867 869 879 882-886 898""",
    "character": """13 21 40 54 59 63 77 81 206 263 269 274 279 285 317 327 385 388 447 468 480 481
        497 525 528 530 544 589-591 613 624""",
    "boolean": "43 97 114 121 123 141 266 325 328 329 377 464 547",
    "list": "18 276 277 286 291 292 529 546",
    "timestamp": "52 60 122 126 168 586 629",
    "date": """64 75 193 224 225 229 240-242 247-249 254 272 432 541 542 611 696 701 739 866 873 874
        915-917 956""",
    "time": "273",
    "month": "200 313 610 667 955",
}
"""Every other tag is text or data."""

CHOICES: Final[dict[str, str]] = {
    "0 1": "201 203 265 285 591 827 835 841 854",
    "0-2": "263 279 427 468 550 589 590 775 837 843",
    "0-3": "274 814 815 836 842 919",
    "0-4": "559",
    "0-5": "286",
    "0-6": "81 98 388",
    "0-7": "59 380",
    "0-9": "63",
    "0-9 A-C": "269",
    "0-9 A-S U-Z a-e": "18",
    "0-17 99": "373",
    "1 2": "291 552 668 838 844",
    "1 2 5 6": "323",
    "1 2 99": "875",
    "1-3": "21 334 544 546 847",
    "1-3 N Y": "481",
    "1-4": "549 582 788 840 846",
    "1-4 6-8": "581",
    "1-4 6-9 D E G I-M P": "40",
    "1-4 99": "865",
    "1-5 9 B C E F H I L M": "635",
    "1-5 99": "660",
    "1-6": "13",
    "1-7": "530",
    "1-9 A": "529",
    "1-9 A-G": "54",
    "1-9 A-I": "447",
    "1-9 A-J": "22",
    "1-10 12-23": "326",
    "1-11": "423",
    "1-13": "460",
    "1-22 24-38": "452",
    "1-22 99": "871",
    "1-26": "803",
    "A G I P R W": "528",
    "A-E": "292",
    "A-I": "276",
    "A-N P-R": "277",
    "C F O R": "77",
    "D E I M P X": "327",
    "M-O Y": "480",
    "N Y": "497",
    "R S": "385",
    "EUC-JP ISO-2022-JP Shift_JIS UTF-8": "347",
    """ABS AMENDED AN BA BN BOX BRADY BRIDGE BUYSELL CB CD CL CMBS CMO COFO COFP CORP CP CPP CS
    DEFLTED DINP DN DUAL EUCD EUCORP EUCP EUSOV EUSUPRA FAC FADN FOR FORWARD FUT GO IET LOFC LQN
    MATURED MBS MF MIO MLEG MPO MPP MPT MT MTN NONE ONITE OPT PEF PFAND PN PS PZFJ RAN REPLACD REPO
    RETIRED REV RVLV RVLVTRM SECLOAN SECPLEDGE SPCLA SPCLO SPCLT STN STRUCT SUPRA SWING TAN TAXA TBA
    TBILL TBOND TCAL TD TECP TERM TINT TIPS TNOTE TPRN TRAN UST USTB VRDN WAR WITHDRN XCN XLINKD
    YANK YCD""": "167",
    """AMT AUTOREINV BANKQUAL BGNCON COUPON CURRENCY CUSTOMDATE GEOG HAIRCUT INSURED ISSUE ISSUER
    ISSUESIZE LOOKBACK LOT LOTVAR MAT MATURITY MAXSUBS MINDNOM MININCR MINQTY PAYFREQ PIECES PMAX
    PPL PPM PPT PRICE PRICEFREQ PROD PROTECT PURPOSE PXSOURCE RATING REDEMPTION RESTRICTED SECTOR
    SECTYPE STRUCT SUBSFREQ SUBSLEFT TEXT TRDVAR WAC WAL WALA WAM WHOLE YIELD""": "233",
    """AFTERTAX ANNUAL ATISSUE AVGMATURITY BOOK CALL CHANGE CLOSE COMPOUND CURRENT GOVTEQUIV GROSS
    INFLATION INVERSEFLOATER LASTCLOSE LASTMONTH LASTQUARTER LASTYEAR LONGAVGLIFE MARK MATURITY
    NEXTREFUND OPENAVG PREVCLOSE PROCEEDS PUT SEMIANNUAL SHORTAVGLIFE SIMPLE TAXEQUIV TENDER TRUE
    VALUE1/32 WORST""": "235",
    """0-9 A-H J-N P-T V-Z a-z AA AB AC AD AE AF AG AH AI AJ AK AL AM AN AO AP AQ AR AS AT AU AV AW
    AX AY AZ BA BB BC BD BE BF BG BH""": "35",
}
"""Each set of values, and the tags that must take theirs from it."""
