; Installs for the current user, so it needs no administrator. build_windows.py defines the ${NAMES}.
Unicode true
; Debian's NSIS can make a 64-bit installer, which is the only kind that a 64-bit Wine runs.
!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode
!endif
SetCompressor /SOLID ${COMPRESSOR}
!if ${COMPRESSOR} == lzma
  SetCompressorDictSize 64
!endif
ManifestDPIAware true
RequestExecutionLevel user

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh
!include x64.nsh

!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\gdl-gui"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\gdl-gui.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "gdl-gui will be removed. Your libraries, labels and pictures stay."

Name "gdl-gui"
BrandingText "gdl-gui ${VERSION}"
OutFile "${TARGET}"
InstallDir "$LOCALAPPDATA\Programs\gdl-gui"
InstallDirRegKey HKCU "${LISTING}" "InstallLocation"

!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing, and would be left half replaced.
!macro RequireClosed PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "Close ${PROGRAM} first." /SD IDCANCEL IDCANCEL`
      Abort
    ${EndIf}
  ${Loop}
!macroend

!macro RequireBothClosed
  !insertmacro RequireClosed gdl-gui.exe
  !insertmacro RequireClosed gdl-cli.exe
!macroend

!macro EditPath OPTION
  nsExec::Exec '"$INSTDIR\gdl-cli.exe" ${OPTION}'
  Pop $0
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Function .onInit
  ${IfNot} ${RunningX64}
    MessageBox MB_ICONSTOP "gdl-gui needs 64-bit Windows." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  !insertmacro RequireBothClosed
  ; An older version's libraries must not mix with these.
  RMDir /r "$INSTDIR\${RUNTIME}"
  SetOutPath "$INSTDIR"
  File /r "${BUNDLE}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\gdl-gui.lnk" "$INSTDIR\gdl-gui.exe"
  !insertmacro EditPath --add-to-path

  WriteRegStr HKCU "${LISTING}" "DisplayName" "gdl-gui"
  WriteRegStr HKCU "${LISTING}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${LISTING}" "DisplayIcon" "$INSTDIR\gdl-gui.exe"
  WriteRegStr HKCU "${LISTING}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${LISTING}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${LISTING}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${LISTING}" "NoModify" 1
  WriteRegDWORD HKCU "${LISTING}" "NoRepair" 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${LISTING}" "EstimatedSize" $0
SectionEnd

Section Uninstall
  !insertmacro RequireBothClosed
  !insertmacro EditPath --remove-from-path
  ; By name, since the user may have chosen a folder that holds other things.
  RMDir /r "$INSTDIR\${RUNTIME}"
  Delete "$INSTDIR\gdl-gui.exe"
  Delete "$INSTDIR\gdl-cli.exe"
  Delete "$INSTDIR\${NOTICES}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  RMDir /r "$LOCALAPPDATA\gdl-gui\Cache\kernels"
  RMDir "$LOCALAPPDATA\gdl-gui\Cache"
  Delete "$SMPROGRAMS\gdl-gui.lnk"
  DeleteRegKey HKCU "${LISTING}"
SectionEnd
